"""The last room in a budget or a team, asked for twice at the same moment."""

import re

import pytest

from portal.local import tls
from tests.factories import quota
from tests.system.postgresql.courses import course, ok, statuses

pytestmark = pytest.mark.xdist_group("database")


def assignment(site, name, cores, **fields):
    """Its budget has room for two teams."""
    ok(site.api().put(f"workspaces/{name}/assignment-budget/", json={"quota": quota(str(2 * cores), "1Ti", 9)}))
    made = {"name": "lab", "title": "Lab", "quota": quota(str(cores)), **fields}
    ok(site.api().post(f"workspaces/{name}/assignments/", json=made))
    return f"workspaces/{name}/assignments/lab/"


def test_of_two_late_joiners_one_gets_the_last_room(site):
    name = course(site, ada="user")
    lab = assignment(site, name, 2, individual=True)
    answers = site.race(*(lambda who=who: site.api(who).post(f"workspaces/{name}/join/") for who in ("bob", "cleo")))
    assert statuses(answers) == [200, 200] and ok(site.api().get(f"{lab}teams/"))["count"] == 2


def test_of_two_students_one_gets_the_last_place_and_the_pages_show_it(site):
    name = course(site, ada="user", bob="user", cleo="user", dan="manager")
    lab = assignment(site, name, 1, teamSize=2, selfService=True)
    ok(site.api("ada").post(f"{lab}choice/", json={"title": "Owls"}))
    joins = (lambda who=who: site.api(who).post(f"{lab}choice/", json={"team": "team-1"}) for who in ("bob", "cleo"))
    assert statuses(site.race(*joins)) == [200, 400]
    for who, path in (("dan", f"/{lab}board/?q=ada"), ("dan", f"/{lab}people/"), ("ada", f"/{lab}")):
        assert "Owls" in site.page(who, path).text
    poll = re.search(r'hx-get="(/\?seen=\w+)"', site.page("ada", "/").text)[1]
    with tls.loopback_session() as session:
        answer = session.get(site.url + poll, cookies=site.cookies("ada"), headers={"HX-Request": "true"}, timeout=60)
    assert answer.status_code == 204
