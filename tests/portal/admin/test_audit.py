import re
from datetime import UTC, datetime

from django.test import Client

from core.actor import SHELL, Actor, Door
from core.admin.display import list_url
from core.audit.models import AuditEntry, record
from core.audit.wording import differences
from core.sync import edits, lifecycle
from portal.privacy import services as privacy
from teaching.requests import services as requests
from tenants import services as tenants
from tenants.enrolment import services as enrolment
from tenants.models import Tenant
from tests.factories import actor_of, make_person, make_workspace, quota
from tests.pages import text_of
from workspaces import services as workspaces


def trail(admin_site, **query):
    return text_of(admin_site.open(list_url(AuditEntry, **query)))


def test_people_and_courses_are_named_and_found_by_name(admin_site):
    make_workspace("phy101", prettyName="Physics")
    teacher = make_person("t1", {"phy101": "manager"}, first_name="Grace", last_name="Hopper")
    student = make_person("s1", first_name="Anna", last_name="Müller")
    enrolment.set_role(actor=actor_of(teacher), tenant=student.tenant, workspace_name="phy101", role="user")
    wish = {"workspace": "phy101", "quota": quota("4"), "reason": "More"}
    requests.ask(actor=actor_of(teacher), kind="quota", fields=wish)

    line = "Grace Hoppert1 · Portal Add member Anna Müller in Physicstenant s1 Role: Member"
    assert line in trail(admin_site) and line in trail(admin_site, q="muller, anna physics hopper")
    assert "Make request More quota for Physics (Grace Hopper)" in trail(admin_site)
    assert "Anna Müllers1 · Keycloak Sign in" in trail(admin_site)
    assert "Nothing matches" in trail(admin_site, q="muller otto")


def test_nobody_is_named_for_what_an_earlier_holder_of_their_name_did(admin_site):
    record(Actor("ada", Door.PAGE), "before her time", "tenant", "ada")
    ada = make_person("ada", first_name="Ada", last_name="King").tenant
    record(Actor("portal", Door.PAGE), "before the rename", "site", "x")
    edits.edit(SHELL, ada, "rename", username="portal", username_key="portal")
    record(Actor("portal", Door.SYSTEM), "by the program", "site", "x")
    record(Actor("portal", Door.PAGE), "by her", "site", "x")
    for action in ("before her time", "before the rename", "by the program", "by her"):
        page = admin_site.open(AuditEntry.objects.get(action=action))
        assert ("Ada King" in text_of(page)) == (action == "by her")


def test_fields_values_and_dates_are_in_words(db, settings):
    settings.TIME_ZONE = "Europe/Rome"
    changes = {"autoEnroll": "", "endsAt": datetime(2099, 1, 31, 22, 59, 59, tzinfo=UTC), "quota": quota("4")}
    workspaces.update(actor=SHELL, workspace=make_workspace("physics"), changes=changes)
    assert sorted(differences(AuditEntry.objects.first())) == [
        ("Ends", "–", "31 Jan 2099, 23:59 CET"),
        ("Quota, CPU", "2", "4"),
        ("Who can join", "Open: anyone can join", "Closed: managers add people"),
    ]
    tenants.update(actor=SHELL, tenant=make_person("ada").tenant, changes={"firstName": "Ada"})
    assert differences(AuditEntry.objects.first()) == [("First name", "Test", "Ada")]


def test_a_note_shows_its_values_as_code_and_a_users_text_stays_text(admin_site):
    record(SHELL, "update", "workspace", "w", after={"description": "Run `ls`"}, note=f"See `<b>` and `{'x' * 200}`.")
    page = admin_site.open(list_url(AuditEntry)).text
    assert "Description: Run `ls`" in page and "See <code>&lt;b&gt;</code> and <code>xx" in page
    assert "x…</code>" in page


def test_a_refused_form_shows_its_values_as_code(admin_site):
    page = admin_site.submit(admin_site.open(make_workspace("physics")), {"memory": "20gi"}).text
    assert "<code>20gi</code>" in page and "`" not in page


def test_an_erased_person_is_named_neither_in_the_trail_nor_to_their_teacher(admin_site, course):
    anna = make_person("amueller", first_name="Anna", last_name="Müller")
    enrolment.set_role(actor=actor_of(course.teacher), tenant=anna.tenant, workspace_name="physics", role="user")
    wish = {"prettyName": "Optics", "quota": quota(), "reason": "Mine"}
    requests.ask(actor=actor_of(anna), kind="workspace", fields=wish)
    teacher = Client()
    teacher.force_login(course.teacher)
    assert "Anna Müller" in trail(admin_site) and "amueller" in text_of(teacher.get("/activity/"))

    lifecycle.delete(actor=SHELL, row=anna.tenant)
    pseudonym = privacy.erase(actor=SHELL, who="amueller").pseudonym
    lifecycle.finish_purge(Tenant.objects.get(name="amueller"))
    for text in (trail(admin_site), text_of(teacher.get("/activity/"))):
        assert pseudonym in text and not re.search("Anna|Müller|amueller", text)
    assert "Nothing matches" in trail(admin_site, q="muller")
