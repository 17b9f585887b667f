import pytest
from django.utils import timezone

from tenants.enrolment.access import role_of
from tenants.models import Tenant
from tests.factories import make_person, make_workspace
from tests.pages import text_of
from workspaces.models import Workspace

YES = {"confirm": "yes"}


@pytest.fixture
def ada(db, client):
    make_workspace("physics", prettyName="Électricité <b>I</b>", description="Fields and waves")
    make_workspace("seminar", "withApproval")
    make_workspace("exam", "")
    make_workspace("secret", "")
    make_person("grace", dict.fromkeys(("physics", "seminar", "exam"), "manager"))
    make_person("bob", {"physics": "user"})
    account = make_person("ada", {"exam": "user"})
    client.force_login(account)
    return account.tenant


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("", ["physics", "seminar"]),
        ("WAVES electricite", ["physics"]),
        ("secret", []),
        ("%", []),
        ("sem\0", ["seminar"]),
    ],
)
def test_search_finds_open_workspaces_whatever_the_case_and_accents(ada, client, search, found):
    assert [card.name for card in client.get("/workspaces/", {"q": search}).context["page"]] == found


def test_a_member_sees_the_teachers_and_nobody_else(ada, client):
    assert "grace" not in text_of(client.get("/workspaces/physics/"))
    assert "You are now in Électricité <b>I</b>." in text_of(client.post("/workspaces/physics/join/", follow=True))
    text = text_of(client.get("/workspaces/physics/"))
    assert "Taught by Test grace" in text and "bob" not in text and "Manage" not in text


def test_a_candidate_sees_no_teacher_and_can_withdraw(ada, client):
    client.post("/workspaces/seminar/join/")
    text = text_of(client.get("/workspaces/seminar/"))
    assert "Waiting for approval" in text and "grace" not in text
    assert "You withdrew" in text_of(client.post("/workspaces/seminar/leave/", YES, follow=True))
    assert role_of(ada, "seminar") is None


def test_leaving_says_what_it_costs_and_waits_for_a_yes(ada, client):
    client.post("/workspaces/physics/join/")
    ada.personal.used = {"limits.cpu": "3"}
    ada.personal.save()
    text = text_of(client.get("/workspaces/physics/leave/"))
    assert "drops to 2 cores, 4 GiB of memory and 1 instance. You use more than that now" in text
    assert role_of(ada, "physics") == "user"
    for _double_click in range(2):
        assert client.post("/workspaces/physics/leave/", YES).status_code == 302
    assert role_of(ada, "physics") is None


@pytest.mark.parametrize("path", ["secret/", "secret/join/", "secret/leave/", "nothing/", "%00/"])
def test_a_closed_workspace_is_as_unknown_as_a_missing_one(ada, client, path):
    send = client.post if path.count("/") == 2 else client.get
    assert send(f"/workspaces/{path}").status_code == 404


def test_where_one_cannot_leave_the_page_says_why(ada, client):
    client.post("/workspaces/physics/join/")
    Tenant.objects.filter(pk=ada.pk).update(gitops=["workspaces.physics"])
    for name, reason in (("exam", "Only its managers remove people"), ("physics", "GitOps file")):
        response = client.get(f"/workspaces/{name}/")
        assert reason in text_of(response) and "/leave/" not in response.text
        client.post(f"/workspaces/{name}/leave/", YES)
        assert role_of(ada, name) == "user"


def test_an_archived_workspace_is_marked_and_a_missing_one_can_be_left(ada, client):
    Workspace.objects.filter(name="exam").update(archived_at=timezone.now())
    ada.memberships.create(workspace_id="ghost", role="user")
    text = text_of(client.get("/workspaces/"))
    assert "Exam Archived" in text and "ghost Does not exist" in text
    assert "it does not exist" in text_of(client.get("/workspaces/ghost/"))
    client.post("/workspaces/ghost/leave/", YES)
    assert role_of(ada, "ghost") is None
