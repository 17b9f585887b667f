from datetime import timedelta

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.audit.models import AuditEntry
from tenants import sandbox
from tenants import services as tenants
from tenants.enrolment import access
from tenants.enrolment import services as enrolment
from tenants.enrolment.entitlements import Entitlements
from tenants.enrolment.models import Membership
from tenants.keys import services as keys
from tenants.models import Account, Tenant
from tests.factories import fresh, make_key, make_person, make_tenant, make_workspace, quota
from workspaces import services as workspaces
from workspaces.models import Workspace

QUOTA = {"cpu": "4", "memory": "8Gi", "instances": 2}
PRIVATE = "-----BEGIN OPENSSH PRIVATE KEY-----\r\nverysecretwords\r\n-----END OPENSSH PRIVATE KEY-----"


def new_row(inline, number, **values):
    return {f"{inline}-TOTAL_FORMS": number + 1} | {f"{inline}-{number}-{name}": text for name, text in values.items()}


@pytest.fixture
def ada(db):
    make_workspace("physics")
    make_workspace("maths")
    tenant = make_person("ada", {"physics": "user"}).tenant
    keys.add(actor=SHELL, tenant=tenant, key=make_key("laptop"))
    return tenant


def test_a_workspace_is_created_and_edited_with_an_audit_trail(admin_site):
    typed = {"name": "optics", "pretty_name": "Optics", "ends_at": "2031-06-30T12:00", **QUOTA}
    assert admin_site.submit(admin_site.open("/admin/workspaces/workspace/add/"), typed).status_code == 302
    workspace = Workspace.objects.get()
    assert (workspace.quota, workspace.ends_at.year, workspace.pending) == (QUOTA, 2031, True)
    admin_site.submit(admin_site.open(workspace), {"cpu": "6"})
    entry = AuditEntry.objects.first()
    assert (entry.actor, entry.door, entry.before) == ("boss", "admin", {"quota": QUOTA})
    assert entry.after == {"quota": QUOTA | {"cpu": "6"}}


def test_a_tenant_is_created_with_quota_workspace_and_key(admin_site, ada):
    typed = {"username": "Bo_B", "first_name": "Bo", "last_name": "B", "email": "bo@example.org", **QUOTA}
    typed |= new_row("memberships", 0, workspace_name="maths", role="manager") | new_row("keys", 0, key=make_key())
    assert admin_site.submit(admin_site.open("/admin/tenants/tenant/add/"), typed).status_code == 302
    tenant = fresh(Tenant.objects.get(username="Bo_B"))
    assert (tenant.quota, Entitlements.of(tenant).roles, tenant.keys.count()) == (QUOTA, {"maths": "manager"}, 1)


def test_a_refused_key_leaves_no_half_made_tenant(admin_site):
    typed = {"username": "bob", "first_name": "Bo", "last_name": "B", "email": "bo@example.org"}
    page = admin_site.submit(admin_site.open("/admin/tenants/tenant/add/"), typed | new_row("keys", 0, key="not a key"))
    assert "Nothing was saved" in page.text and "not a key</textarea>" in page.text
    assert not Tenant.objects.filter(name="bob").exists()
    assert admin_site.submit(page, {"keys-0-key": make_key()}).status_code == 302


def test_a_refusal_stands_at_its_field_and_the_typing_survives_it(admin_site, ada):
    page = admin_site.submit(admin_site.open(ada), QUOTA | {"memory": "20gi", "memberships-0-role": "manager"})
    assert "Did you mean `20Gi`?" in page.context["adminform"].form.errors["memory"][0]
    assert Entitlements.of(fresh(ada)).roles == {"physics": "user"}
    admin_site.submit(page, {"memory": "20Gi"})
    assert (fresh(ada).quota["cpu"], Entitlements.of(fresh(ada)).roles) == ("4", {"physics": "manager"})


def test_emptying_the_personal_quota_removes_it(admin_site, ada):
    tenants.update(actor=SHELL, tenant=ada, changes={"quota": QUOTA, "quotaExpiresAt": "2040-01-01T00:00:00Z"})
    admin_site.submit(admin_site.open(ada), dict.fromkeys([*QUOTA, "quota_expires_at"], ""))
    assert fresh(ada).quota is None


def test_inline_rows_are_removed_through_the_services(admin_site, ada):
    admin_site.submit(admin_site.open(ada), {"memberships-0-DELETE": "on", "keys-0-DELETE": "on"})
    assert [entry.action for entry in AuditEntry.objects.filter(door="admin")] == ["remove key", "remove member"]


def test_a_refused_removal_says_why(admin_site, ada, settings):
    settings.PORTAL_BASE_WORKSPACES = ["physics"]
    page = admin_site.submit(admin_site.open(ada), {"memberships-0-DELETE": "on", "keys-0-DELETE": "on"})
    assert "it cannot be left" in page.text and ada.keys.exists()


@pytest.mark.parametrize("box", ["key", "name"])
def test_a_private_key_is_never_sent_back(admin_site, ada, box):
    page = admin_site.submit(admin_site.open(ada), {"memory": "bad"} | new_row("keys", 1, **{box: PRIVATE}))
    assert "This is a private key" in page.text and "verysecretwords" not in page.text


def test_saving_an_old_page_keeps_what_the_student_did_meanwhile(admin_site, ada):
    page = admin_site.open(ada)
    keys.remove(actor=SHELL, key=ada.keys.get())
    keys.add(actor=SHELL, tenant=ada, key=make_key("desktop"))
    enrolment.replace_all(actor=SHELL, tenant=ada, roles={"maths": "user"})
    sandbox.switch(actor=SHELL, tenant=ada, on=True)
    assert admin_site.submit(page, QUOTA).status_code == 302
    ada = fresh(ada)
    assert (ada.quota, ada.create_sandbox, ada.keys.get().name) == (QUOTA, True, "desktop")
    assert Entitlements.of(ada).roles == {"maths": "user"}


def test_changing_the_role_of_someone_who_left_does_not_bring_them_back(admin_site, ada):
    page = admin_site.open(ada)
    enrolment.remove(actor=SHELL, tenant=ada, workspace_name="physics")
    page = admin_site.submit(page, {"memberships-0-role": "manager"})
    assert "left a workspace meanwhile" in page.text
    assert admin_site.submit(page, {"memberships-0-DELETE": "on"}).status_code == 302
    assert not ada.memberships.exists()


def test_saving_an_old_workspace_page_changes_only_what_was_edited(admin_site, settings):
    settings.TIME_ZONE = "Europe/Rome"
    workspace = make_workspace("physics", description="Two\nlines", endsAt="2031-06-30T21:59:59Z")
    page = admin_site.open(workspace)
    meanwhile = {"description": "New", "endsAt": None, "autoEnroll": "", "quota": quota(memory="9Gi")}
    workspaces.update(actor=SHELL, workspace=workspace, changes=meanwhile)
    admin_site.submit(page, {"cpu": "7"})
    workspace.refresh_from_db()
    assert (workspace.description, workspace.ends_at, workspace.auto_enroll) == ("New", None, "")
    assert workspace.quota == quota(cpu="7", memory="9Gi")


def test_a_member_is_added_and_promoted_in_the_member_list(admin_site, ada):
    form = admin_site.open("/admin/enrolment/membership/add/")
    assert "no tenant <code>eve<" in admin_site.submit(form, {"person": "eve", "workspace_name": "maths"}).text
    admin_site.submit(form, {"person": "ADA", "workspace_name": "maths"})
    admin_site.submit(admin_site.open(Membership.objects.get(workspace="maths")), {"role": "manager"})
    assert access.role_of(ada, "maths") == "manager"


def test_a_field_that_a_file_owns_is_refused(admin_site):
    tenant = make_tenant("bob")
    Tenant.objects.update(gitops=["email"])
    assert "managed in a GitOps file" in admin_site.submit(admin_site.open(tenant), {"email": "new@example.org"}).text


@pytest.mark.parametrize("text", ["\0", "<script>x</script>", "9" * 5000, "a\nb"])
def test_odd_text_in_any_field_is_refused_or_stays_text(admin_site, ada, text):
    for row, names in (
        (ada, ["first_name", "email", *QUOTA, "quota_expires_at"]),
        (Workspace.objects.first(), ["pretty_name", "description", "ends_at"]),
    ):
        for name in names:
            assert "<script>x" not in admin_site.submit(admin_site.open(row), {name: text}).text


def test_an_admin_whom_keycloak_has_not_confirmed_can_only_read(admin_site, ada, settings):
    form, preview = admin_site.open(ada), admin_site.preview("suspend", ada)
    settings.PORTAL_KEYCLOAK_URL = "http://127.0.0.1:1"
    Account.objects.update(confirmed_at=timezone.now() - timedelta(minutes=6))
    entries = AuditEntry.objects.count()
    for row in (ada, Workspace.objects.first(), Membership.objects.get()):
        page = admin_site.open(row).text
        assert "Read-only" in page and 'name="_save"' not in page and "/do/" not in page
    assert "read-only until Keycloak" in admin_site.submit(form, QUOTA).text
    assert "read-only until Keycloak" in admin_site.submit(preview).text
    assert AuditEntry.objects.count() == entries


def test_gpu_hours_are_set_kept_and_removed(admin_site):
    workspace = make_workspace("vision")
    stale = admin_site.open(workspace)
    admin_site.submit(admin_site.open(workspace), {"gpu_hours_per_week": "10"})
    admin_site.submit(stale, {"gpus": "1"})
    assert "from 0 to" in admin_site.submit(admin_site.open(workspace), {"gpu_hours_per_week": "-1"}).text
    assert Workspace.objects.get().gpu_hours_per_week == 10
    admin_site.submit(admin_site.open(workspace), {"gpu_hours_per_week": ""})
    assert Workspace.objects.get().gpu_hours_per_week is None


def test_gpus_storage_and_permissions_are_edited_one_at_a_time(admin_site):
    other = {"requests.nvidia.com/gpu": "1", "amd.com/gpu": "2"}
    workspace = make_workspace("vision", quota=quota() | {"otherResources": other}, permissions={"ingress": True})
    stale = admin_site.open(workspace)
    admin_site.submit(admin_site.open(workspace), {"gpus": "3", "disk": "50Gi", "tolerations": "b.org/x, a"})
    admin_site.submit(stale, {"other_resources": "hugepages-2Mi=1Gi"})
    workspace.refresh_from_db()
    other = {"requests.nvidia.com/gpu": "3", "hugepages-2Mi": "1Gi"}
    assert workspace.quota == quota() | {"disk": "50Gi", "otherResources": other}
    assert workspace.permissions == {"ingress": True, "tolerations": ["a", "b.org/x"]}
    assert "is not a resource" in admin_site.submit(admin_site.open(workspace), {"other_resources": "gpu=1"}).text
    admin_site.submit(admin_site.open(workspace), {"gpus": "", "disk": "", "other_resources": ""})
    assert Workspace.objects.get().quota == quota()
