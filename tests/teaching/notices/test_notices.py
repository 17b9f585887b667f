from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core import dates
from core.actor import CLUSTER, SHELL
from core.kube import metadata
from core.mail.models import Mail
from core.sync import cr_import, lifecycle, reconcilers
from core.sync.models import ManagedNamespace
from teaching.notices.tasks import post_digests
from teaching.requests import services
from teaching.terms import services as term
from tenants import sandbox
from tenants import services as tenants
from tenants.enrolment import services as enrolment
from tenants.keys import services as keys
from tenants.models import Tenant
from tests.factories import actor_of, make_key, make_person, make_tenant, make_workspace, quota
from tests.mail import queued

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _no_gathering(settings):
    settings.PORTAL_DIGEST_SECONDS = 0


@pytest.fixture
def travel(monkeypatch):
    start = timezone.now()
    return lambda days: monkeypatch.setattr(timezone, "now", lambda: start + timedelta(days=days))


def in_days(days):
    return dates.end_of(timezone.localdate() + timedelta(days=days))


def test_three_courses_that_end_on_one_day_make_one_mail_however_often_the_task_runs():
    end = in_days(14)
    for hours, name in enumerate(("physics", "maths", "art")):
        make_workspace(name, endsAt=end - timedelta(hours=10 * hours))
    make_workspace("later", endsAt=in_days(15))
    make_person("ada", dict.fromkeys(("physics", "maths", "art", "later"), "user"))
    post_digests()
    post_digests()
    [mail] = queued("coming_up")
    assert mail.subject == "3 things in your lab account end soon, the first in 14 days"
    assert mail.body.count(f"{end.day} {end:%B %Y}") == mail.body.count("(in 14 days)") == 3
    assert mail.body.count("You lose: the rights and the quota that it gives (2 cores, 4 GiB, 1 instance)") == 3
    assert "Later" not in mail.body and "renew" not in mail.body


def test_a_course_is_announced_twice_and_everyone_in_it_hears_that_it_was_archived(travel):
    make_workspace("physics", "withApproval", endsAt=in_days(20))
    for name, role in {"ada": "user", "tom": "manager", "cy": "candidate"}.items():
        make_person(name, {"physics": role})
    for day in range(30):
        travel(day)
        term.archive_ended()
        post_digests()
    reminders = ["Physics ends in 14 days", "Physics ends in 2 days"]
    assert [mail.subject for mail in queued("coming_up", "ada")] == reminders
    assert "/workspaces/physics/term/" in queued("coming_up", "tom")[0].body
    assert queued("coming_up", "cy") == []
    links = {mail.to: "/term/" in mail.body for mail in queued("archived")}
    assert links == {"ada@example.org": False, "tom@example.org": True} and len(queued("archived")) == 2


@pytest.mark.parametrize(("archived_for", "template"), [(None, "term_over"), (0, "term_over"), (2, "archived")])
def test_a_member_hears_once_that_a_manager_ended_the_term(settings, travel, archived_for, template):
    settings.PORTAL_DIGEST_SECONDS = 3600
    call = {"workspace": make_workspace("physics"), "actor": actor_of(make_person("tom", {"physics": "manager"}))}
    make_person("ada", {"physics": "user"})
    if archived_for is not None:
        term.archive(**call)
        post_digests()
        travel(archived_for)
        post_digests()
    term.start_new_term(**call, expect_removals=1)
    post_digests()
    [mail] = Mail.objects.filter(to="ada@example.org")
    assert mail.template == template and "(2 cores, 4 GiB, 1 instance)" in mail.body


def test_each_archiving_and_restore_on_one_day_is_mailed_once():
    call = {"workspace": make_workspace("physics"), "actor": actor_of(make_person("tom", {"physics": "manager"}))}
    make_person("ada", {"physics": "user"})
    for step in (term.archive, term.restore) * 2:
        step(**call)
        post_digests()
        post_digests()
    subjects = Mail.objects.filter(to="ada@example.org").order_by("id").values_list("subject", flat=True)
    assert list(subjects) == ["Physics has ended and is archived", "Physics is open again"] * 2
    assert "(2 cores, 4 GiB, 1 instance)" in queued("restored", "tom")[0].body


@pytest.mark.parametrize(("days", "mails"), [(0, 0), (200, 1)])
def test_a_restore_is_mailed_unless_the_archiving_is_still_untold(settings, travel, days, mails):
    settings.PORTAL_DIGEST_SECONDS = 3600
    call = {"workspace": make_workspace("physics"), "actor": SHELL}
    make_person("ada", {"physics": "user"})
    term.archive(**call)
    post_digests()
    travel(days)
    term.restore(**call)
    assert len(queued("restored")) == Mail.objects.count() == mails


@pytest.mark.parametrize(("kind", "subject"), [("tenant", "Your lab account"), ("workspace", "Physics")])
def test_each_deletion_and_restore_on_one_day_is_mailed_once(kind, subject):
    rows = {"workspace": make_workspace("physics"), "tenant": make_person("tom", {"physics": "manager"}).tenant}
    make_person("ada", {"physics": "user"})
    for step in (lifecycle.delete, lifecycle.restore) * 2:
        step(actor=SHELL, row=rows[kind])
        post_digests()
        post_digests()
    mails = Mail.objects.order_by("id")
    assert (
        list(mails.values_list("to", "template"))
        == [("tom@example.org", name) for name in ("coming_up", "undeleted")] * 2
    )
    assert mails.last().subject == f"{subject} is restored"


@pytest.mark.parametrize(("told", "mails"), [(False, 0), (True, 1)])
def test_a_restore_days_later_is_mailed_once_if_the_deletion_was(settings, travel, told, mails):
    settings.PORTAL_GRACE_SECONDS = 20 * 24 * 3600
    lifecycle.delete(actor=SHELL, row=(ada := make_person("ada").tenant))
    for day in (0, 10) if told else ():
        travel(day)
        post_digests()
    travel(19)
    lifecycle.restore(actor=SHELL, row=ada)
    assert len(queued("undeleted")) == mails


def test_a_renewed_course_is_announced_for_its_new_date_only(travel):
    physics = make_workspace("physics", endsAt=in_days(10))
    make_person("ada", {"physics": "user"})
    post_digests()
    term.set_end(actor=SHELL, workspace=physics, ends_at=in_days(40))
    for day in (9, 26):
        travel(day)
        post_digests()
    assert [mail.subject for mail in queued("coming_up")] == ["Physics ends in 10 days", "Physics ends in 14 days"]


def test_a_sandbox_a_workspace_and_an_override_share_a_mail_that_says_what_each_takes():
    physics = make_workspace("physics")
    tom = make_person("tom", {"physics": "manager"}).tenant
    make_person("ada", {"physics": "user"})
    changes = {"createSandbox": True, "quota": quota("9"), "quotaExpiresAt": in_days(3)}
    tenants.update(actor=SHELL, tenant=tom, changes=changes)
    ManagedNamespace.objects.update(state="ready", uid="1")
    sandbox.switch(actor=SHELL, tenant=tom, on=False)
    lifecycle.delete(actor=SHELL, row=physics)
    post_digests()
    [mail] = queued("coming_up")
    assert (mail.to, mail.subject) == (tom.email, "3 things in your lab account end soon, the first in 3 days")
    assert all(words in mail.body for words in ("9 cores", "files in sandbox-tom", "files in workspace-physics"))


def test_an_owner_who_threw_their_sandbox_away_is_not_warned_about_it():
    make_workspace("physics")
    ada = make_person("ada", {"physics": "user"})
    sandbox.switch(actor=actor_of(ada), tenant=ada.tenant, on=True)
    ManagedNamespace.objects.update(state="ready", uid="1")
    sandbox.switch(actor=actor_of(ada), tenant=Tenant.objects.get(), on=False, confirmed=True)
    post_digests()
    assert not Mail.objects.exists()


def test_a_deleted_tenant_is_told_at_once_however_long_the_grace_period(settings):
    settings.PORTAL_GRACE_SECONDS = 30 * 24 * 3600
    make_workspace("physics", endsAt=in_days(3))
    lifecycle.delete(actor=SHELL, row=make_person("ada", {"physics": "user"}).tenant)
    post_digests()
    [mail] = queued("coming_up")
    assert mail.subject == "Your lab account and its data will be destroyed in 30 days"
    assert "tenant-ada" in mail.body and "Physics" not in mail.body


def test_each_manager_gets_one_digest_of_all_who_ask_to_join():
    make_workspace("physics", "withApproval"), make_workspace("maths", "withApproval")
    make_person("tom", {"physics": "manager", "maths": "manager"}), make_person("una", {"maths": "manager"})
    make_person("ada", {"physics": "candidate", "maths": "candidate"}), make_person("bob", {"physics": "candidate"})
    post_digests()
    post_digests()
    [tom], [una] = queued("join_requests", "tom"), queued("join_requests", "una")
    assert (tom.subject, una.subject) == ("3 requests to join your workspaces", "1 request to join your workspace")
    assert "(bob)" in tom.body and "(bob)" not in una.body and "/workspaces/maths/members/" in una.body


def test_a_candidate_hears_of_a_decision_but_not_of_their_own_withdrawal():
    make_workspace("physics", "withApproval")
    tom = actor_of(make_person("tom", {"physics": "manager"}))
    ada, bob, cy = (make_person(name, {"physics": "candidate"}) for name in ("ada", "bob", "cy"))
    enrolment.set_role(actor=tom, tenant=ada.tenant, workspace_name="physics", role="user")
    enrolment.remove(actor=tom, tenant=bob.tenant, workspace_name="physics")
    enrolment.remove(actor=actor_of(cy), tenant=cy.tenant, workspace_name="physics")
    assert [(mail.to, mail.subject) for mail in queued("join_decided")] == [
        ("ada@example.org", "You are in: Physics"),
        ("bob@example.org", "Your request to join Physics was not accepted"),
    ]


@pytest.mark.parametrize(("listed", "reader"), [([], "root@example.org"), (["lab@example.org"], "lab@example.org")])
def test_admins_get_one_digest_of_open_requests(settings, listed, reader):
    settings.PORTAL_ADMIN_EMAILS = listed
    make_person("root", is_admin=True)
    for name in ("ada", "bob"):
        fields = {"quota": quota(), "reason": "Thesis", "endsAt": in_days(30)}
        services.ask(actor=actor_of(make_person(name)), kind="override", fields=fields)
    post_digests()
    post_digests()
    assert [(mail.to, mail.subject) for mail in Mail.objects.all()] == [(reader, "2 requests wait for an admin")]


def test_the_task_reads_in_a_constant_number_of_queries():
    make_workspace("physics", "withApproval", endsAt=in_days(5))
    make_person("tom", {"physics": "manager"})
    counts = []
    for numbers in (range(2), range(2, 20)):
        for number in numbers:
            make_person(f"s{number}", {"physics": "user" if number % 2 else "candidate"})
        with CaptureQueriesContext(connection) as queries:
            post_digests()
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_the_owner_hears_of_a_new_key_whoever_added_it():
    ada = make_person("ada")
    own = keys.add(actor=actor_of(ada), tenant=ada.tenant, key=make_key("laptop"))
    Tenant.objects.update(synced_at=timezone.now())
    keys.replace_all(actor=CLUSTER, tenant=ada.tenant, lines=[own.line, make_key("planted"), "not a key"])
    first, second = queued("new_key", "ada")
    assert own.fingerprint in first.body and "from your own account" in first.body
    assert "planted" in second.body and "by kubectl" in second.body


def test_keys_that_are_imported_renamed_or_come_with_a_tenant_cause_no_mail():
    ada = make_tenant("ada", publicKeys=[key := make_key("old")])
    Tenant.objects.update(synced_at=timezone.now())
    keys.replace_all(actor=SHELL, tenant=ada, lines=[key.replace(" old", " new")])
    keys.add(actor=SHELL.in_bulk(), tenant=ada, key=make_key())
    assert ada.keys.count() == 2 and not Mail.objects.exists()


def test_a_database_that_is_rebuilt_or_restored_from_the_cluster_causes_no_mail():
    reconciler = next(each for each in reconcilers.of_resources() if each.model is Tenant)
    spec = {"firstName": "A", "lastName": "B", "email": "ada@example.org", "publicKeys": [make_key()]}
    cr = {"metadata": {"name": "ada", "annotations": {metadata.SERIAL: "5"}}, "spec": spec}
    cr_import.adopt(reconciler, cr)

    Tenant.objects.update(synced_at=timezone.now())
    cr["metadata"]["annotations"][metadata.SERIAL] = "9"
    spec["publicKeys"].append(make_key())
    cr_import.merge_in(reconciler, reconciler.rows().get(), cr, cr_import.read(reconciler, cr))
    assert Tenant.objects.get().keys.count() == 2 and not Mail.objects.exists()
