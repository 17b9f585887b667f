"""A key is asked for only where it opens something."""

import pytest
from django.utils import timezone

from addons.pools.models import Pool
from teaching.services import readiness
from tests.addons.pools.factories import make_pool, template
from tests.factories import make_workspace
from tests.pages import text_of


@pytest.fixture
def asked(course, client):
    """Whether the overview, the keys page and the board ask a member for a key. They must agree."""
    client.force_login(course.join("ada"))

    def find():
        (answer,) = {
            "Add an SSH key" in text_of(client.get("/")),
            "None of your courses needs a key" not in text_of(client.get("/keys/")),
            bool(readiness.board(**course.as_teacher).lacking(["noKey"])),
        }
        return answer

    return find


@pytest.mark.parametrize(
    ("setting", "value"), [("PORTAL_SSH_BASTION", "bastion@ssh.example.org"), ("PORTAL_SSH_KEYS_REQUIRED", True)]
)
def test_a_site_says_that_its_own_servers_use_keys(asked, settings, setting, value):
    assert not asked()
    setattr(settings, setting, value)
    assert asked()


def test_only_a_pool_of_ones_own_course_with_an_ssh_port_needs_a_key(asked, course):
    make_pool(make_workspace("art"))
    make_pool(course.workspace, "notebook", template=template(ports=[{"name": "http", "containerPort": 8888}]))
    assert not asked()
    make_pool(course.workspace)
    assert asked()
    Pool.objects.filter(name="shell").update(deleted_at=timezone.now())
    assert not asked()


def test_someone_who_only_asks_to_join_needs_none_yet(course, client):
    make_pool(course.workspace)
    client.force_login(course.join("bob", "candidate"))
    assert "Add an SSH key" not in text_of(client.get("/"))
