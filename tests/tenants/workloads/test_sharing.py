"""Who gets into whose namespace, by the database alone. `test_cluster` has what follows there."""

from datetime import timedelta

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.errors import Forbidden, NotFound, Refused
from core.sync import restores
from core.sync.models import ManagedNamespace, UnpublishedChange
from core.transactions import writing
from teaching.terms import services as terms
from tenants import manifests, tasks
from tenants import services as tenants
from tenants.enrolment import services as enrolment
from tenants.models import Tenant
from tenants.workloads import access, sharing
from tests.course import Course
from tests.factories import actor_of, fresh, make_person
from tests.pages import text_of
from tests.tenants.workloads.people import share, signed_in

HOME = "tenant-ada"


@pytest.fixture
def ada(course):
    account = course.join("ada")
    ManagedNamespace.objects.update(state="ready", uid="1")
    return account


def gets_in(account, namespace=HOME):
    try:
        return "helps" if access.require(actor_of(account), namespace).may_write else "looks"
    except NotFound:
        return ""


def test_only_the_staff_of_that_course_get_in_and_only_as_far_as_was_allowed(course, ada):
    art = Course.make("art")
    enrolment.set_role(actor=SHELL, tenant=ada.tenant, workspace_name="art", role="user")
    people = [course.teacher, course.join("tia", "assistant"), course.join("bob"), art.teacher]
    people.append(make_person("root", is_admin=True))
    assert list(map(gets_in, people)) == [""] * 5
    share(ada, "physics")
    assert list(map(gets_in, people)) == ["looks", "looks", "", "", ""]
    with pytest.raises(Forbidden):
        access.require(actor_of(course.teacher), HOME, write=True)
    share(ada, "physics", may_write=True)
    Tenant.objects.update(create_sandbox=True)
    assert list(map(gets_in, people)) == ["helps", "helps", "", "", ""]
    assert gets_in(ada, "sandbox-ada") and not gets_in(course.teacher, "sandbox-ada")
    assert [one.namespace.name for one in access.shared_with(actor_of(course.teacher))] == [HOME]


def test_nobody_shares_for_another_with_a_strange_course_or_for_long(course, ada):
    Course.make("art")
    with pytest.raises(Forbidden, match="Only its owner"):
        sharing.start(actor=SHELL, tenant=ada.tenant, workspace_name="physics", length=timedelta(1), may_write=False)
    with pytest.raises(Refused, match="that you are in"):
        share(ada, "art")
    with pytest.raises(Refused, match="7 days"):
        share(ada, "physics", hours=169)


def leave_and_return(course, ada):
    enrolment.remove(actor=SHELL, tenant=ada.tenant, workspace_name="physics")
    enrolment.set_role(actor=SHELL, tenant=ada.tenant, workspace_name="physics", role="user")


def suspend_and_resume(course, ada):
    tenants.suspend(actor=SHELL, tenant=ada.tenant)
    tenants.resume(actor=SHELL, tenant=ada.tenant)


@writing()
def restore_the_database(course, ada):
    restores.after_database_restore()


ENDINGS = {
    "owner": lambda course, ada: signed_in(ada).post("/workloads/sharing/end/", {"workspace": "physics"}),
    "leaving": leave_and_return,
    "suspension": suspend_and_resume,
    "archive": lambda course, ada: terms.archive(**course.as_teacher),
    "restore": restore_the_database,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_share_ends_for_good_and_a_backup_from_before_would_be_noticed(course, ada, ending):
    share(ada, "physics")
    UnpublishedChange.objects.all().delete()
    ENDINGS[ending](course, ada)
    assert not gets_in(course.teacher) and fresh(ada.tenant).shares == {}
    assert AuditEntry.objects.filter(action=sharing.ENDED, name="ada", workspace="physics").count() == 1
    assert UnpublishedChange.objects.exists()


def test_staff_who_leave_or_are_suspended_are_out_at_once_and_the_rest_stay_in(course, ada):
    tia, tim = course.join("tia", "assistant"), course.join("tim", "manager")
    share(ada, "physics")
    enrolment.remove(actor=SHELL, tenant=tia.tenant, workspace_name="physics")
    tenants.suspend(actor=SHELL, tenant=tim.tenant)
    assert list(map(gets_in, (tia, tim, course.teacher))) == ["", "", "looks"]


def test_a_share_is_over_on_time_whether_or_not_a_worker_runs(course, ada, monkeypatch):
    share(ada, "physics")
    tasks.housekeeping.send(None)
    assert gets_in(course.teacher)
    later = timezone.now() + timedelta(hours=1)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert not gets_in(course.teacher) and not manifests.share_accounts(fresh(ada.tenant))
    generation = fresh(ada.tenant).generation
    tasks.housekeeping.send(None)
    assert fresh(ada.tenant).shares == {} and fresh(ada.tenant).generation > generation


def test_the_owner_sees_who_looked_and_each_deed_once(course, ada):
    share(ada, "physics")
    for account in (course.teacher, ada):
        space = access.require(actor_of(account), HOME)
        for what in ("look", "log <b>web", "look"):
            access.note_visit(actor_of(account), space, what)
    for address in ("/workloads/sharing/", f"/workloads/{HOME}/"):
        looked = text_of(signed_in(ada).get(address)).partition("Who looked")[2]
        assert looked.count("Test physics-teacher (physics-teacher)") == 2 and "(ada)" not in looked
        assert "Read the log of <b>web" in looked and "Looked at the workloads" in looked


def test_an_open_page_that_loses_its_access_is_sent_away(course, ada):
    answer = signed_in(course.teacher).get(f"/workloads/{HOME}/list/", headers={"HX-Request": "true"})
    assert answer["HX-Redirect"] == "/workloads/"


def test_under_crownlabs_rules_it_is_the_sandbox_that_is_shown_and_shared(course, ada, settings):
    settings.PORTAL_CROWNLABS = True
    assert "Your own programs run in your sandbox" in text_of(signed_in(ada).get("/workloads/"))
    Tenant.objects.update(create_sandbox=True)
    assert signed_in(ada).get("/workloads/").url == "/workloads/sandbox-ada/"
    share(ada, "physics")
    assert gets_in(course.teacher, "sandbox-ada") and not gets_in(course.teacher) and not gets_in(ada)
    personal, sandbox = (plan(fresh(ada.tenant)) for plan in (manifests.personal_plan, manifests.sandbox_plan))
    assert "share-" in str(sandbox.bindings) and "share-" not in str(personal.bindings)
