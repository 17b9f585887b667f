import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from core.audit.models import AuditEntry
from tests.api import api_as
from tests.course import Course
from tests.factories import make_person

BASE = "workspaces/physics/"


@pytest.fixture
def api(course):
    return api_as(course.teacher)


def send(api, text, query="", **fields):
    return api.post(f"{BASE}roster/{query}", data={"file": SimpleUploadedFile("class.csv", text.encode()), **fields})


def test_a_dry_run_answers_with_the_files_own_words(api, course):
    make_person("s1", last_name="Secret")
    for answer in (send(api, "id, email \ns1, a@example.org", "?dryRun=true"), send(api, "s1", dryRun="true")):
        assert not answer.json()["applied"] and not course.roles and b"Secret" not in answer.content
    assert send(api, "Username,Grade\ns1,30").json()["rows"][-1] == {
        "line": 2,
        "action": "enrol",
        "username": "s1",
        **dict.fromkeys(["email", "firstName", "lastName", "problem", "note"]),
    }
    assert course.roles == {"s1": "user"}


@pytest.mark.parametrize(
    ("text", "query", "field"),
    [
        ("s1", "?mode=sync", "expectRemovals"),
        ("s1", "?dryrun=true", "dryrun"),
        ("s1", "?columns=name=1", "columns"),
        ("a,b\ns1,s2", "?columns=username=9", "columns"),
        ("", "", "file"),
        ("%PDF-1.4", "", "file"),
    ],
)
def test_a_refusal_names_its_field(api, course, text, query, field):
    answer = send(api, text, query)
    assert (answer.status_code, answer.json()["errors"][0]["field"], course.invited) == (400, field, [])


def test_removing_by_any_route_leaves_the_same_audit_entry(api, course, client):
    course.fill(5)
    client.force_login(course.teacher)
    api.delete(f"{BASE}members/s00000/")
    api.post(f"{BASE}member-changes/", json={"action": "remove", "members": ["s00001"]})
    client.post(f"/{BASE}members/change/", {"action": "remove", "members": "s00002", "confirm": "yes"})
    send(api, "s00004", "?mode=sync&expectRemovals=1")
    entries = AuditEntry.objects.filter(action="remove member").values("actor", "workspace", "before", "after")
    same = {"actor": "physics-teacher", "workspace": "physics", "before": {"role": "user"}, "after": {"role": None}}
    assert list(entries) == [same] * 4


def test_invitations_blocks_the_link_and_the_board(api, course):
    course.join("eve")
    assert api.post(f"{BASE}invitations/", json={"people": ["a@example.org", "s2"]}).status_code == 200
    first, _second = api.get(f"{BASE}invitations/").json()["results"]
    assert api.post(f"{BASE}remind/", json={"to": ["invited"]}).json() == {"sent": 1, "already": 0, "noAddress": 1}
    assert api.delete(f"{BASE}invitations/{first['id']}/").status_code == 204 and course.invited == ["s2"]
    assert api.get(f"{BASE}readiness/").json()["total"] == 2
    assert api.post(f"{BASE}prepare/").json() == {"woken": 0}

    change = {"action": "remove", "members": ["eve"], "block": True}
    assert api.post(f"{BASE}member-changes/?dryRun=true", json=change).json()["changed"][0]["lastCourse"]
    assert course.roles
    api.post(f"{BASE}member-changes/", json=change)
    assert [block["name"] for block in api.get(f"{BASE}blocks/").json()["results"]] == ["eve"]
    assert [api.delete(f"{BASE}blocks/eve/").status_code for _ in range(2)] == [204, 404]

    link = api.post(f"{BASE}join-link/", json={"days": 1}).json()
    assert api.get(f"{BASE}join-link/").json() == link
    assert api.delete(f"{BASE}join-link/").status_code == 204 and api.get(f"{BASE}join-link/").status_code == 404


def test_students_and_other_teachers_get_nowhere(course):
    course.load("s1")
    invitation = course.workspace.invitations.get().pk
    for account in (course.join("student"), Course.make("maths").teacher):
        api = api_as(account)
        for route in ("roster/", "invitations/", "blocks/", "join-link/", "readiness/"):
            assert api.get(BASE + route).status_code == 404
        changes = [
            send(api, "s2", "?dryRun=true"),
            api.post(f"{BASE}member-changes/?dryRun=true", json={"action": "promote", "members": ["student"]}),
            api.post(f"{BASE}invitations/", json={"people": ["s2"]}),
            api.post(f"{BASE}join-link/", json={}),
            api.delete(f"{BASE}join-link/"),
            api.post(f"{BASE}remind/", json={"to": ["invited"]}),
            api.post(f"{BASE}prepare/"),
        ]
        assert {answer.status_code for answer in changes} == {403}
    assert api.delete(f"workspaces/maths/invitations/{invitation}/").status_code == 404
