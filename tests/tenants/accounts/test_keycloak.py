"""Accounts and roles in a real Keycloak."""

import pytest

from core.actor import SHELL
from core.errors import Refused
from core.keycloak.client import Keycloak
from core.kube import kinds
from core.sync import brake, lifecycle
from core.sync.models import Heartbeat, Hold
from portal.local.state import free_port
from tenants import services, tasks
from tenants.accounts import services as accounts
from tenants.enrolment import services as enrolment
from tenants.models import Account, Tenant
from tests.core.mail.test_delivery import Server
from tests.factories import fresh, make_person, make_tenant, make_workspace, unique
from tests.servers.waiting import wait_until
from workspaces.manifests import WORKSPACE


@pytest.fixture
def course(lab, realm):
    return make_workspace(unique("course"), "withApproval").name


def signed_in(realm, roles=None, **options):
    user = realm.create_user(unique("ada"), **options)
    return make_person(user.username, roles, sub=user.sub, last_name=user.last_name, is_admin=user.is_admin).tenant


def outage(settings):
    settings.PORTAL_KEYCLOAK_URL = f"http://127.0.0.1:{free_port()}"


def test_an_admins_tenant_gets_an_account_that_follows_it_until_the_purge(lab, realm, course):
    tenant = make_tenant(unique("new"), firstName="Robert (Bob)", workspaces=[{"name": course, "role": "user"}])
    lab.settle()
    sub = fresh(tenant).sub
    assert realm.admin.get_user(sub)["firstName"] == "Robert Bob"
    assert realm.roles_of(sub) == {f"workspace-{course}:user"}
    assert lab.tenant(tenant.name)["status"]["subscriptions"] == {"keycloak": "Ok"}
    assert lab.get(WORKSPACE, course)["status"]["subscription"] == {"keycloak": "Ok"}

    services.update(actor=SHELL, tenant=tenant, changes={"email": f"corrected-{tenant.name}@example.org"})
    lab.settle()
    tasks.check_accounts()
    assert realm.admin.get_user(sub)["email"] == f"corrected-{tenant.name}@example.org"
    assert fresh(tenant).first_name == "Robert (Bob)"

    lifecycle.delete(actor=SHELL, row=tenant)
    lab.settle()
    assert realm.roles_of(sub) == set()
    lifecycle.purge(actor=SHELL, row=tenant)
    lab.settle()
    assert Keycloak().user(sub) is None


def test_an_existing_account_is_bound_but_never_changed_mailed_or_deleted(lab, realm):
    name = unique("s1234x")
    longer, user = realm.create_user(f"{name}5"), realm.create_user(name, last_name="Real")
    before = [realm.admin.get_user(item.sub) for item in (longer, user)]
    tenant = make_tenant(name, email="chosen-by-someone@example.org")
    lab.settle()
    tenant = fresh(tenant)
    assert (tenant.sub, tenant.email, tenant.last_name, tenant.password_link_due) == (
        user.sub,
        user.email,
        "Real",
        None,
    )

    with pytest.raises(Refused, match="come from Keycloak"):
        services.update(actor=SHELL, tenant=tenant, changes={"email": "other@example.org"})
    lab.edit(name, email="other@example.org")
    lab.sync()
    assert lab.tenant(name)["spec"]["email"] == user.email
    assert any(event.startswith("EditDeclined: spec.email") for event in lab.events(name))

    lifecycle.delete(actor=SHELL, row=tenant)
    lifecycle.purge(actor=SHELL, row=tenant)
    lab.settle()
    assert [realm.admin.get_user(item.sub) for item in (longer, user)] == before


def test_another_accounts_e_mail_binds_nothing_and_blocks_no_namespace(lab, realm):
    tenant = make_tenant(unique("new"), email=realm.create_user(unique("owner")).email)
    lab.attempt()
    status = lab.tenant(tenant.name)["status"]
    assert (status["ready"], status["subscriptions"], status["personalNamespace"]["created"]) == (
        False,
        {"keycloak": "Failed"},
        True,
    )
    assert fresh(tenant).sub is None and "same email" in fresh(tenant).last_error


def test_with_account_creation_off_a_tenant_waits_for_its_first_sign_in(lab, realm, settings):
    settings.PORTAL_CREATE_ACCOUNTS = False
    tenant = make_tenant(unique("new"))
    lab.settle()
    assert Keycloak().user_named(tenant.name) is None and lab.tenant(tenant.name)["status"]["ready"]


def test_roles_follow_memberships_and_drift_is_healed(lab, realm, course):
    tenant = signed_in(realm, {course: "candidate"}, admin=True)
    lab.settle()
    assert realm.roles_of(tenant.sub) == {"admin"}
    enrolment.set_role(actor=SHELL, tenant=tenant, workspace_name=course, role="manager")
    lab.settle()
    assert realm.roles_of(tenant.sub) == {"admin", f"workspace-{course}:manager"}

    realm.admin.delete_client_role(realm.cluster_client_id, f"workspace-{course}:manager")
    Keycloak().grant(tenant.sub, [Keycloak().ensure_role(f"workspace-{course}:user")])
    lab.sync()
    assert realm.roles_of(tenant.sub) == {"admin", f"workspace-{course}:manager"}


def test_a_cluster_error_blocks_no_role_removal(lab, realm, course, settings):
    tenant = signed_in(realm, {course: "user"})
    lab.settle()
    nowhere = f"https://127.0.0.1:{free_port()}"
    settings.PORTAL_KUBECONFIG = str(lab.cluster.portal_kubeconfig_via(nowhere, lab.cluster.folder / "down.kubeconfig"))
    enrolment.remove(actor=SHELL, tenant=tenant, workspace_name=course)
    lab.attempt()
    assert realm.roles_of(tenant.sub) == set()
    assert fresh(tenant).last_error == "The cluster does not answer."


def test_an_outage_blocks_no_namespace_and_suspends_nobody(lab, realm, course, settings):
    tenant, url = signed_in(realm, {course: "user"}), settings.PORTAL_KEYCLOAK_URL
    outage(settings)
    lab.attempt()
    tasks.check_accounts()
    assert lab.granted(tenant)[0] == "2" and fresh(tenant).active
    assert lab.tenant(tenant.name)["status"]["subscriptions"] == {"keycloak": "Failed"}
    assert Heartbeat.objects.get(name="account check").error == "Keycloak does not answer."

    settings.PORTAL_KEYCLOAK_URL = url
    lab.settle()
    assert lab.tenant(tenant.name)["status"]["ready"]


def test_a_password_link_that_cannot_be_sent_goes_out_later_and_once(lab, realm):
    tenant = make_tenant(unique("new"))
    lab.settle()
    tasks.send_password_links()
    tenant = fresh(tenant)
    assert tenant.ready and tenant.password_link_due and "mail settings" in tenant.password_link_error

    smtp = Server(free_port())
    smtp.start()
    try:
        relay = {"host": "127.0.0.1", "port": str(smtp.port), "from": "keycloak@example.org"}
        realm.admin.update_realm(realm.name, {"smtpServer": relay})
        for _ in range(2):
            Tenant.objects.exclude(password_link_due=None).update(password_link_due=tenant.created_at)
            tasks.send_password_links()
    finally:
        smtp.stop()
    assert smtp.readers == [tenant.email] and not fresh(tenant).password_link_error


def test_the_check_suspends_the_disabled_and_the_gone_and_follows_the_rest(lab, realm):
    disabled, gone, renamed, other = (signed_in(realm) for _ in range(4))
    lab.settle()
    realm.admin.update_realm(realm.name, {"editUsernameAllowed": True})
    client = Keycloak()
    client.update_user(disabled.sub, {"enabled": False})
    realm.admin.delete_user(gone.sub)
    for tenant, username in ((renamed, unique("aside")), (other, renamed.username), (renamed, other.username)):
        client.update_user(tenant.sub, {"username": username, "lastName": "Swapped"})
    realm.admin.update_realm(realm.name, {"editUsernameAllowed": False})
    tasks.check_accounts()
    lab.settle()

    assert {tenant.name for tenant in Tenant.objects.exclude(suspended_at=None)} == {disabled.name, gone.name}
    assert not Account.objects.get(sub=disabled.sub).is_active
    wait_until(lambda: not lab.may(disabled.username, "get", "pods", disabled.personal.name))
    assert not client.user(disabled.sub).enabled
    assert lab.get(kinds.ROLE_BINDING, "tenant-editor", renamed.personal.name)["subjects"][0]["name"] == other.username
    assert lab.tenant(renamed.name)["spec"]["lastName"] == "Swapped"


def test_the_brake_holds_a_mass_suspension(db, realm, settings):
    settings.PORTAL_BRAKE = 2
    for tenant in [signed_in(realm) for _ in range(3)]:
        realm.admin.delete_user(tenant.sub)
    tasks.check_accounts()
    assert all(tenant.active for tenant in Tenant.objects.all())
    assert len(Hold.objects.get().subjects) == 3

    brake.release(actor=SHELL, action="suspend")
    assert not any(tenant.active for tenant in Tenant.objects.all())


def test_a_rebound_tenant_keeps_its_work_under_the_new_account(lab, realm, course):
    tenant = signed_in(realm, {course: "user"})
    lab.settle()
    work_is_there = lab.leave_work(tenant.personal.name)
    realm.admin.delete_user(tenant.sub)
    again = realm.create_user(tenant.username)
    accounts.rebind(actor=SHELL, tenant=tenant)
    lab.settle()
    assert (fresh(tenant).sub, fresh(tenant).personal.name) == (again.sub, tenant.personal.name)
    assert work_is_there() and realm.roles_of(again.sub) == {f"workspace-{course}:user"}

    other = realm.create_user(unique("bob"))
    accounts.rebind(actor=SHELL, tenant=tenant, username=other.username)
    lab.settle()
    assert (realm.roles_of(again.sub), realm.roles_of(other.sub)) == (set(), {f"workspace-{course}:user"})
