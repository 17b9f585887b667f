import pytest

from tests.api import api_as
from tests.factories import make_person, make_tenant, make_workspace, quota


@pytest.fixture
def teacher(db):
    make_workspace("physics", "withApproval")
    make_workspace("secret", "")
    return api_as(make_person("tom", {"physics": "manager"}))


def test_an_admin_creates_a_workspace(admin):
    body = {"name": "physics.1", "prettyName": "Physics", "quota": quota(cpu=2)}
    created = admin.post("workspaces/", json=body)
    assert (created.status_code, created.json()["autoEnroll"], created.json()["quota"]) == (201, "", quota())
    assert created.json()["status"] == {"ready": False, "namespace": {"created": False}, "subscription": {}}
    assert "already exists" in admin.post("workspaces/", json=body).json()["message"]


def test_a_student_sees_only_the_outside_of_open_workspaces(teacher):
    ada = api_as(make_person("ada"))
    (physics,) = ada.get("workspaces/").json()["results"]
    outside = {"name", "prettyName", "description", "autoEnroll", "quota", "gpuHoursPerWeek", "endsAt", "archivedAt"}
    assert set(physics) == outside
    assert ada.get("workspaces/?pending=true").json()["results"] == []
    assert ada.get("workspaces/secret/").json() == ada.get("workspaces/missing/").json()
    assert ada.get("workspaces/physics/members/").status_code == 404
    assert "sync" in teacher.get("workspaces/physics/").json()


def test_a_student_asks_is_approved_and_leaves(teacher):
    ada = api_as(make_person("ada"))
    assert ada.post("workspaces/physics/join/").json()["role"] == "candidate"
    (waiting,) = teacher.get("workspaces/physics/members/?role=candidate").json()["results"]
    approved = teacher.put(f"workspaces/physics/members/{waiting['name']}/", json={"role": "user"})
    assert (approved.status_code, approved.json()) == (200, waiting | {"role": "user"})
    assert ada.post("workspaces/physics/leave/").status_code == 204
    assert ada.get("me/").json()["workspaces"] == []


def test_a_manager_adds_by_name_but_learns_nothing_else_of_non_members(teacher):
    make_tenant("ada")
    for call in (teacher.get, teacher.delete):
        for path in ("workspaces/physics/members/%s/", "tenants/%s/"):
            there, missing = call(path % "ada"), call(path % "nobody")
            assert (there.status_code, there.json()) == (404, missing.json())
    assert teacher.put("workspaces/physics/members/nobody/", json={"role": "user"}).status_code == 404
    assert teacher.put("workspaces/physics/members/ada/", json={"role": "user"}).status_code == 200
    assert teacher.get("tenants/ada/").status_code == 404
    assert teacher.delete("workspaces/physics/members/ada/").status_code == 204


def test_the_last_manager_stays(teacher):
    assert "needs a manager" in teacher.delete("workspaces/physics/members/tom/").json()["message"]
