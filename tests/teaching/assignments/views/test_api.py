import pytest

from tests.api import api_as
from tests.factories import quota
from tests.teaching.assignments.classes import assign, hours, make_team

BASE = "workspaces/physics/assignments/"


@pytest.fixture
def api(course):
    return api_as(course.teacher)


def test_an_assignment_and_its_teams_from_start_to_finish(api, people):
    made = api.post(
        BASE, json={"name": "shop", "title": "Shop", "quota": quota(), "closesAt": "2100-01-01T10:00:00+01:00"}
    )
    shown = made.json()
    assert (made.status_code, shown["closesAt"], shown["phase"]) == (201, "2100-01-01T09:00:00Z", "open")
    assert (shown["individual"], shown["internet"], shown["exclusive"]) == (False, True, False)
    assert api.put(made["Location"], json=shown).json() == shown
    assert api.patch(made["Location"], json={"quota": {"cpu": 3}}).json()["quota"] == quota("3")

    team = api.post(f"{BASE}shop/teams/", json={"name": "red", "members": ["bob", "ada"]})
    red = team.json()
    assert (red["members"], red["namespace"], red["status"]["state"]) == (
        ["ada", "bob"],
        "team-physics-shop-red",
        "preparing",
    )
    assert api.put(team["Location"], json=red).json() == red
    assert api.patch(team["Location"], json={"closesAt": "2101-01-01T00:00:00Z"}).json()["members"] == ["ada", "bob"]
    assert api.post(f"{BASE}shop/groups/", json={"groups": {"Blue": ["bob"]}}).json() == {"moved": 1}
    assert api.post(f"{BASE}shop/place-rest/", json={"teamSize": 1}).json() == {"moved": 1}
    assert [one["name"] for one in api.get(f"{BASE}shop/teams/?member=cy").json()["results"]] == ["team-1"]
    assert api.get("workspaces/physics/assignment-budget/").json()["use"][0] == {
        "resource": "cpu",
        "needed": "9",
        "limit": "32",
    }

    assert api.delete(made["Location"]).status_code == 204
    assert api.get(made["Location"]).status_code == 404 and api.get(BASE).json()["count"] == 0
    assert api.get(f"{BASE}shop/?deleted=true").json()["purgeAfter"]
    assert api.post(f"{BASE}shop/restore/").json()["deletedAt"] is None


def test_the_default_budget_holds_a_large_class_of_small_quotas_and_can_be_closed(course, api, settings):
    course.fill(101)
    wish = {"title": "Lab", "quota": {"cpu": "100m", "memory": "128Mi", "instances": 1}, "individual": True}
    assert api.post(BASE, json=wish | {"name": "one"}).status_code == 201
    assert api.get(f"{BASE}one/teams/").json()["count"] == 101
    api.delete(f"{BASE}one/")
    settings.PORTAL_ASSIGNMENT_BUDGET = settings.PORTAL_ASSIGNMENT_BUDGET | {"cpu": "0", "memory": "0"}
    assert "ask the admins" in api.post(BASE, json=wish | {"name": "two"}).text


def test_a_member_reads_the_task_only_once_it_is_open_and_sees_only_their_team(course, api, people):
    project = assign(course, description="The questions.", opensAt=hours(1))
    make_team(course, project, "red", "ada"), make_team(course, project, "blue", "bob")
    ada, cy = api_as(people["ada"]), api_as(people["cy"])
    assert "questions" not in ada.get(BASE).text and "starter" not in ada.get(f"{BASE}project/").json()
    api.patch(f"{BASE}project/", json={"opensAt": None})
    assert "questions" in ada.get(BASE).text and "questions" not in cy.get(BASE).text
    assert [one["name"] for one in ada.get(f"{BASE}project/teams/").json()["results"]] == ["red"]
    assert ada.get(f"{BASE}project/teams/blue/").status_code == 404


def test_a_starter_that_cannot_be_tried_is_not_saved(api, settings, tmp_path):
    settings.PORTAL_KUBECONFIG = str(tmp_path / "no-cluster")
    starter = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: task}\n"
    assert api.post(BASE, json={"name": "a", "title": "A", "quota": quota(), "starter": starter}).status_code == 503
    assert api.get(BASE).json()["count"] == 0
