from django.utils import timezone

from core.actor import SHELL
from core.admin import base
from core.audit.models import AuditEntry
from core.sync import brake, lifecycle
from core.sync.models import Hold, ManagedNamespace
from tenants.accounts import keycloak_check
from tenants.accounts import services as accounts
from tenants.enrolment.models import Membership
from tenants.models import Tenant
from tests.factories import fresh, make_person, make_tenant, make_workspace


def test_a_preview_says_who_loses_what_and_changes_nothing(console):
    make_workspace("physics")
    ada = make_person("ada", {"physics": "manager"}).tenant
    ManagedNamespace.objects.filter(pk=ada.personal_id).update(state="ready")
    entries = AuditEntry.objects.count()
    page = console.preview("suspend", ada).text
    assert "Workloads stop in tenant-ada." in page and "physics is left without a manager." in page
    assert fresh(ada).active and AuditEntry.objects.count() == entries


def test_a_tenant_goes_through_its_whole_life(console):
    ada = make_person("ada").tenant
    console.do("resync", ada)
    console.do("suspend", ada, reason="Mining")
    assert ada.suspended_for == "Mining"
    console.do("resume", ada)
    console.do("rebind", ada, username="ada2")
    assert (ada.active, ada.sub, ada.username) == (True, None, "ada2")
    console.do("delete", ada)
    assert 'name="_save"' not in console.open(ada).text
    console.do("restore", ada)
    assert ada.active
    console.do("delete", ada)
    assert "This field is required" in console.submit(console.preview("purge", ada)).text
    assert not fresh(ada).purging
    console.do("purge", ada, understood="on")
    assert ada.purging


def test_archiving_counts_those_left_without_quota(console):
    physics = make_workspace("physics")
    make_workspace("maths")
    make_person("ada", {"physics": "manager", "maths": "user"})
    make_person("bob", {"physics": "user", "missing": "user"})
    page = console.preview("archive", physics).text
    assert "2 members each lose CPU 2, memory 4Gi" in page and "Left with no quota at all: 1." in page
    console.do("archive", physics)
    assert physics.archived_at
    console.do("reopen", physics)
    assert physics.active


def test_what_a_service_would_refuse_is_shown_and_left_out(console, boss):
    ada = make_tenant("ada")
    assert "You cannot suspend yourself" in console.preview("suspend", ada, boss.tenant).text
    console.do("suspend", ada, boss.tenant)
    assert (ada.active, boss.tenant.active) == (False, True)


def test_members_are_removed_in_bulk_through_the_service(console):
    make_workspace("physics")
    for name in ("ada", "bob"):
        make_person(name, {"physics": "user"})
    assert "Test ada drops to CPU 0" in console.preview("remove", *Membership.objects.all()).text
    console.do("remove", *Membership.objects.all())
    assert AuditEntry.objects.filter(action="remove member", door="admin", workspace="physics").count() == 2


def test_the_brake_lets_through_only_what_the_preview_showed(console):
    ada, bob = (make_person(name).tenant for name in ("ada", "bob"))
    brake.hold(Hold.Action.SUSPEND, keycloak_check.REASON, [f"ada {ada.sub}"])
    page = console.preview("release", Hold.objects.get())
    brake.hold(Hold.Action.SUSPEND, keycloak_check.REASON, [f"ada {ada.sub}", f"bob {bob.sub}"])
    page = console.submit(page)
    assert "changed since the preview" in page.text and "bob is suspended." in page.text and fresh(ada).active
    console.submit(page)
    assert not fresh(ada).active and not fresh(bob).active


def test_releasing_held_purges_approves_them(console, settings):
    settings.PORTAL_BRAKE = 0
    ada = make_tenant("ada")
    lifecycle.delete(actor=SHELL, row=ada)
    Tenant.objects.filter(pk=ada.pk).update(purge_after=timezone.now())
    brake.review_purges()
    console.do("release", Hold.objects.get())
    assert fresh(ada).purging


def test_too_many_rows_are_refused_at_once(console, monkeypatch):
    monkeypatch.setattr(base, "MAX_ROWS", 1)
    response = console.preview("delete", make_tenant("ada"), make_tenant("bob"))
    assert "Choose from 1 to 1 rows" in console.open(response.url).text


def test_a_scripts_account_is_allowed_again(console):
    script = accounts.account_for(accounts.Identity("sub-script", "service-account-script"))
    accounts.end_access(script)
    console.do("allow", script)
    assert script.enabled and script.valid_from
