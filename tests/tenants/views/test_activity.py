from datetime import date, timedelta

from django.urls import reverse

from core.actor import SHELL, Actor, Door
from core.audit.models import record
from core.sync import edits
from tenants import services
from tenants.enrolment import services as enrolment
from tests.factories import actor_of, make_key, make_person, make_workspace, quota
from tests.pages import text_of


def test_own_changes_are_told_newest_first_and_others_appear_by_role(ada, client):
    make_workspace("seminar", "withApproval")
    teacher, admin = make_person("grace", {"seminar": "manager"}), make_person("root", is_admin=True)
    client.post("/keys/", {"key": make_key("laptop")})
    client.post("/workspaces/seminar/join/")
    enrolment.set_role(actor=actor_of(teacher), tenant=ada, workspace_name="seminar", role="user")
    services.update(actor=actor_of(admin), tenant=ada, changes={"quota": quota()})
    record(SHELL, "something new", "tenant", "ada", note="asked by grace", after={"by": "root"})
    response = client.get("/activity/")
    assert [(event.text, event.by) for event in response.context["events"][:5]] == [
        ("Something new", "An administrator"),
        ("Personal quota set", "An administrator"),
        ("The request to join Seminar was approved", "A manager or administrator"),
        ("Asked to join Seminar", "You"),
        ("SSH key “laptop” added", "You"),
    ]
    assert "grace" not in text_of(response) and "root" not in text_of(response)


def test_a_manager_sees_whom_they_added_only_while_they_manage(ada, client):
    enrolment.set_role(actor=SHELL, tenant=ada, workspace_name="physics", role="manager")
    manager = Actor("ada", Door.PAGE, tenant_id=ada.pk)
    enrolment.set_role(actor=manager, tenant=make_person("bob").tenant, workspace_name="physics", role="user")
    assert "Added bob to Physics" in text_of(client.get("/activity/"))
    make_person("bob")  # signing in introduces him to his managers
    assert "Added Test bob to Physics" in text_of(client.get("/activity/"))
    enrolment.set_role(actor=SHELL, tenant=ada, workspace_name="physics", role="user")
    assert "Added someone to Physics" in text_of(client.get("/activity/"))


def test_a_manager_learns_no_name_that_the_member_list_withholds(course, client):
    make_person("bob", first_name="Secret")
    course.load("bob\nnew@example.org", notify=False)
    client.force_login(course.teacher)
    text = text_of(client.get("/activity/"))
    assert "Added bob to Physics" in text and "Invitation made: new@example.org, for Physics" in text
    assert "Secret" not in text


def test_an_admin_sees_by_name_whom_they_changed(db, client):
    root, bob = make_person("root", is_admin=True), make_person("bob")
    services.update(actor=actor_of(root), tenant=bob.tenant, changes={"quota": quota()})
    client.force_login(root)
    assert "Changed: Test bob" in text_of(client.get("/activity/"))


def test_what_an_earlier_or_later_holder_of_a_name_did_is_not_shown(db, client):
    record(Actor("ada", Door.PAGE), "before my time", "tenant", "ada")
    account = make_person("ada")
    record(Actor("ada", Door.PAGE), "mine at first", "workspace", "w")
    record(Actor("lovelace", Door.PAGE), "not yet mine", "workspace", "w")
    edits.edit(SHELL, account.tenant, "rename", username="lovelace", username_key="lovelace")
    record(Actor("ada", Door.PAGE), "no longer mine", "workspace", "w")
    record(Actor("lovelace", Door.PAGE), "mine now", "workspace", "w")
    client.force_login(account)
    events = client.get("/activity/?page=nonsense").context["events"]
    assert [event.text for event in events if event.icon == "pencil"] == ["Mine now: w", "Mine at first: w"]


def test_a_request_is_told_in_words(ada, client):
    form = {**quota(cpu="9"), "reason": "My thesis", "ends_at": date.today() + timedelta(days=9)}
    client.post(reverse("request-override"), form)
    assert "Request made: Personal quota" in text_of(client.get("/activity/"))
