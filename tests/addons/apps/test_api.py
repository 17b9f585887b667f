from addons.apps.models import AppInstance
from tests.api import api_as

APPS = "workspaces/physics/apps/"
LAB = {
    "name": "lab",
    "title": "Lab",
    "image": "example.org/lab:1",
    "port": 8080,
    "cpu": "500m",
    "memory": "1Gi",
    "otherResources": {"nvidia.com/gpu": "1"},
    "home": {"path": "/work", "size": "2Gi"},
}


def test_what_was_read_can_be_sent_back_and_a_patch_keeps_the_rest(teacher):
    api = api_as(teacher)
    made = api.post(APPS, json=LAB)
    assert made.status_code == 201 and LAB.items() <= made.json().items() and made.json()["idleMinutes"] == 120
    assert api.patch(f"{APPS}lab/", json=made.json()).json() == made.json()
    larger = api.patch(f"{APPS}lab/", json={"home": {"size": "3Gi"}}).json()
    assert larger == made.json() | {"home": {"path": "/work", "size": "3Gi"}}
    assert api.get(APPS).json()["results"] == [larger]
    for wrong, field in (
        (LAB, "name"),
        ({"name": "new", "port": 80}, "image"),
        ({"name": "new", "image": "a"}, "port"),
    ):
        refused = api.post(APPS, json=wrong)
        assert refused.status_code == 400 and field in refused.text


def test_an_admin_starts_and_stops_for_a_member_and_staff_see_only_that_it_runs(notebook, student, teacher, settings):
    api, app = api_as(), f"{APPS}notebook/"
    assert "Name the member" in api.post(f"{app}start/").text
    assert "no active member" in api.post(f"{app}start/", json={"tenant": "nobody"}).text
    started = api.post(f"{app}start/", json={"tenant": "ada"}).json()
    assert started["url"] == f"{settings.PORTAL_URL}/apps/{started['id']}/open/"
    assert (started["tenant"], started["namespace"], started["state"]) == ("ada", "tenant-ada", "starting")
    assert api_as(student).post(f"{app}start/").json() == started

    AppInstance.objects.update(reason="Stop `my-thesis` first.")
    assert "my-thesis" in api.get(f"{app}instances/").text
    assert api_as(teacher).get(f"{app}instances/?active=true").json()["results"] == [started | {"state": "stuck"}]
    assert [api.post(f"{app}stop/", json={"tenant": "ada"}).status_code for _ in range(2)] == [204, 204]
    assert api.get(f"{app}instances/?active=true").json()["results"] == []
