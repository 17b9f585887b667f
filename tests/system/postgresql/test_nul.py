"""NUL, which only PostgreSQL refuses to store."""

import pytest

from tests.servers.portal import Api
from tests.system.postgresql.courses import course

pytestmark = pytest.mark.xdist_group("database")


def test_a_nul_is_refused_wherever_it_is(site):
    name = course(site, ada="manager")
    assert site.page("ada", "/workspaces/%00/members/").status_code == 404
    assert site.page("ada", f"/workspaces/{name}/members/?q=%00").status_code == 200
    assert site.page("ada", f"/workspaces/{name}/members/blocked/lift/", {"name": "\0"}).status_code < 500
    assert site.api("ada").get("workspaces/%00/members/").status_code == 404
    with Api(site.url, "") as anyone:
        assert anyone.get("/sign-in/", headers={"Cookie": r'sessionid="abcdefgh\000"'}).status_code == 200
