from django.utils import timezone

from core.actor import SHELL
from core.admin import base
from core.audit.models import AuditEntry
from core.sync import brake, lifecycle
from core.sync.models import Hold, ManagedNamespace
from tenants.accounts import keycloak_check, sign_in
from tenants.accounts import services as accounts
from tenants.enrolment.models import Membership
from tenants.models import Tenant
from tests.factories import fresh, make_person, make_tenant, make_workspace


def test_a_preview_says_who_loses_what_and_changes_nothing(admin_site):
    make_workspace("physics")
    ada = make_person("ada", {"physics": "manager"}).tenant
    ManagedNamespace.objects.filter(pk=ada.personal_id).update(state="ready")
    entries = AuditEntry.objects.count()
    page = admin_site.preview("suspend", ada).text
    assert "Workloads stop in tenant-ada." in page and "physics is left without a manager." in page
    assert fresh(ada).active and AuditEntry.objects.count() == entries


def test_a_tenant_goes_through_its_whole_life(admin_site):
    ada = make_person("ada").tenant
    admin_site.do("resync", ada)
    admin_site.do("suspend", ada, reason="Mining")
    assert ada.suspended_for == "Mining"
    admin_site.do("resume", ada)
    admin_site.do("rebind", ada, username="ada2")
    assert (ada.active, ada.sub, ada.username) == (True, None, "ada2")
    admin_site.do("delete", ada)
    assert 'name="_save"' not in admin_site.open(ada).text
    admin_site.do("restore", ada)
    assert ada.active
    admin_site.do("delete", ada)
    assert "This field is required" in admin_site.submit(admin_site.preview("purge", ada)).text
    assert not fresh(ada).purging
    admin_site.do("purge", ada, understood="on")
    assert ada.purging


def test_archiving_counts_those_left_without_quota(admin_site):
    physics = make_workspace("physics")
    make_workspace("maths")
    make_person("ada", {"physics": "manager", "maths": "user"})
    make_person("bob", {"physics": "user", "missing": "user"})
    page = admin_site.preview("archive", physics).text
    assert "2 members each lose CPU 2, memory 4Gi" in page and "Left with no quota at all: 1." in page
    admin_site.do("archive", physics)
    assert physics.archived_at
    admin_site.do("reopen", physics)
    assert physics.active


def test_what_a_service_would_refuse_is_shown_and_left_out(admin_site, boss):
    ada = make_tenant("ada")
    assert "You cannot suspend yourself" in admin_site.preview("suspend", ada, boss.tenant).text
    admin_site.do("suspend", ada, boss.tenant)
    assert (ada.active, boss.tenant.active) == (False, True)


def test_members_are_removed_in_bulk_through_the_service(admin_site):
    make_workspace("physics")
    for name in ("ada", "bob"):
        make_person(name, {"physics": "user"})
    assert "Test ada drops to CPU 0" in admin_site.preview("remove", *Membership.objects.all()).text
    admin_site.do("remove", *Membership.objects.all())
    assert AuditEntry.objects.filter(action="remove member", door="admin", workspace="physics").count() == 2


def test_the_brake_lets_through_only_what_the_preview_showed(admin_site):
    ada, bob = (make_person(name).tenant for name in ("ada", "bob"))
    brake.hold(Hold.Action.SUSPEND, keycloak_check.REASON, [f"ada {ada.sub}"])
    page = admin_site.preview("release", Hold.objects.get())
    brake.hold(Hold.Action.SUSPEND, keycloak_check.REASON, [f"ada {ada.sub}", f"bob {bob.sub}"])
    page = admin_site.submit(page)
    assert "changed since the preview" in page.text and "bob is suspended." in page.text and fresh(ada).active
    admin_site.submit(page)
    assert not fresh(ada).active and not fresh(bob).active


def test_releasing_held_purges_approves_them(admin_site, settings):
    settings.PORTAL_BRAKE = 0
    ada = make_tenant("ada")
    lifecycle.delete(actor=SHELL, row=ada)
    Tenant.objects.filter(pk=ada.pk).update(purge_after=timezone.now())
    brake.review_purges()
    admin_site.do("release", Hold.objects.get())
    assert fresh(ada).purging


def test_too_many_rows_are_refused_at_once(admin_site, monkeypatch):
    monkeypatch.setattr(base, "MAX_ROWS", 1)
    response = admin_site.preview("delete", make_tenant("ada"), make_tenant("bob"))
    assert "Choose from 1 to 1 rows" in admin_site.open(response.url).text


def test_a_scripts_account_is_allowed_again(admin_site):
    script = sign_in.account_for(accounts.Identity("sub-script", "service-account-script"))
    accounts.end_access(script)
    admin_site.do("allow", script)
    assert script.enabled and script.valid_from
