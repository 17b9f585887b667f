"""What the busiest requests ask of the database. A higher number here is a slower portal: see `make bench`."""

import pytest

from tenants.accounts.services import Identity
from tenants.accounts.sign_in import sign_in
from tests.api import api_as
from tests.course import Course


@pytest.mark.parametrize(
    ("who", "path", "queries"),
    [("student", "/", 10), ("teacher", "/workspaces/physics/members/", 8), ("admin", "/admin/tenants/tenant/", 5)],
)
def test_a_page(db, client, django_assert_num_queries, who, path, queries):
    course = Course.make()
    admin = sign_in(Identity("root", "root", is_admin=True))
    client.force_login({"student": course.join("ada"), "teacher": course.teacher, "admin": admin}[who])
    client.get(path)
    with django_assert_num_queries(queries):
        assert client.get(path).status_code == 200


def test_the_list_of_tenants(db, django_assert_num_queries):
    api = api_as(sign_in(Identity("root", "root", is_admin=True)))
    api.get("tenants/")
    with django_assert_num_queries(6):
        assert api.get("tenants/").status_code == 200


def test_a_first_sign_in(db, django_assert_max_num_queries):
    with django_assert_max_num_queries(30):
        sign_in(Identity("ada", "ada", "ada@example.org", True, "Ada", "Test"))
