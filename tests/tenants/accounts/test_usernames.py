"""Realms in which people can choose their usernames. `prof` is a teacher for whom a place is kept."""

from unittest.mock import Mock

import pytest
from playwright.sync_api import expect

from core.actor import SHELL
from core.keycloak.client import Keycloak
from core.keycloak.usernames import EDITING, REGISTRATION, UNSEEN, UsernamePolicy
from core.kube.kinds import ROLE_BINDING
from tenants import tasks
from tenants.accounts import services as accounts
from tenants.accounts import usernames
from tenants.enrolment import invitation_worker, invitations
from tenants.enrolment.models import Invitation, Membership, Profile
from tenants.models import Tenant
from tests.accessibility import assert_accessible
from tests.browser import submit_credentials
from tests.factories import fresh, make_person, make_tenant, make_workspace, unique
from tests.servers.broker import ALIAS, add_mapper, broker, review_profile
from tests.servers.waiting import wait_until
from workspaces import services as workspaces

REFUSED = "We cannot confirm your username"


@pytest.fixture(scope="module")
def university(keycloak_server):
    realm = keycloak_server.make_realm()
    for name in ("prof", "student"):
        realm.create_user(name)
    return realm


@pytest.fixture
def arrive(campus, university, live_server, settings, new_page):
    """`arrive(name)` signs in to the portal through the university, as far as Keycloak lets them without a question."""
    settings.PORTAL_URL, settings.PASSWORD_SIGN_IN = live_server.url, False
    campus.install(live_server.url)
    broker(campus, university)

    def arrive(username):
        page = new_page()
        page.goto(f"{live_server.url}/oidc/authenticate/")
        with page.expect_navigation():
            page.get_by_role("link", name=ALIAS).click()
        submit_credentials(page, username)
        return page

    return arrive


def invite(email=""):
    course = make_workspace(unique("course"))
    invitations.invite(SHELL, course, [Profile("prof", email)], role="manager", notify=False)


def managers():
    return set(Membership.objects.filter(role="manager").values_list("tenant__email", flat=True))


def choose(page, username):
    page.locator("input[name=username]").fill(username)
    with page.expect_navigation():
        page.locator("input[name=username]").press("Enter")


def gets_in(page):
    page.wait_for_url("http://localhost:*/", wait_until="networkidle")
    page.close()  # or its requests would meet the test's own queries


def look_up_again():
    tasks.check_accounts()
    invitation_worker.run()


@pytest.mark.parametrize("rights", ["of today", "of 0.1"])
def test_a_name_chosen_in_review_profile_takes_no_place(campus, arrive, request, rights):
    if rights == "of 0.1":
        request.getfixturevalue("old_sync_client")
    review_profile(campus, "REQUIRED", "on")
    invite()
    page = arrive("student")
    choose(page, "prof")
    page.wait_for_url("http://localhost*/**")
    assert not Tenant.objects.exists() and managers() == set()
    expect(page.get_by_role("heading")).to_have_text(REFUSED)
    assert_accessible(page)

    review_profile(campus, "DISABLED")  # too late for this account
    look_up_again()
    assert not Tenant.objects.exists()

    campus.admin.delete_user(campus.admin.get_user_id("prof"))
    look_up_again()
    gets_in(arrive("prof"))
    assert managers() == {"prof@example.org"}


def test_the_name_that_the_provider_gave_takes_its_place(campus, arrive):
    invite()
    gets_in(arrive("prof"))
    assert managers() == {"prof@example.org"}


def test_a_name_from_a_mapper_takes_its_place_once_review_profile_is_disabled(campus, arrive, settings):
    add_mapper(campus, "username", "saml-username-idp-mapper", {"template": "u-${NAMEID}"})
    review_profile(campus, "DISABLED")
    tenant = make_tenant("u-prof")
    gets_in(arrive("prof"))
    assert fresh(tenant).sub == campus.admin.get_user_id("u-prof")


def test_review_profile_can_be_reached_although_its_setting_is_off(campus, arrive):
    review_profile(campus, "REQUIRED", "off")
    campus.create_user("student")
    page = arrive("student")
    page.get_by_role("button", name="Review profile").click()
    expect(page.locator("input[name=username]")).to_be_editable()
    assert "Review Profile" in UsernamePolicy(Keycloak()).openings[0].fix


@pytest.mark.parametrize("rights", ["of today", "of 0.1"])
@pytest.mark.parametrize("switch", ["registrationAllowed", "editUsernameAllowed", "registrationEmailAsUsername", None])
def test_an_invitation_goes_by_username_alone_only_in_a_closed_realm(campus, request, switch, rights):
    if rights == "of 0.1":
        request.getfixturevalue("old_sync_client")
    campus.create_user("prof", email="someone@example.org")
    campus.call("PUT", "", {switch: True} if switch else {})
    invite("prof@example.org")
    invitation_worker.run()
    assert managers() == (set() if switch else {"someone@example.org"})
    assert Tenant.objects.exists() != bool(switch)


@pytest.mark.parametrize("verified", [True, False])
def test_the_verified_address_of_the_invitation_is_proof(campus, verified):
    campus.call("PUT", "", {"registrationAllowed": True})
    campus.create_user("prof", verified=verified)
    invite("prof@example.org")
    invitation_worker.run()
    assert bool(managers()) == verified


@pytest.mark.parametrize(
    ("config", "proven"),
    [({}, True), ({"editMode": "UNSYNCED"}, False), ({"editMode": "WRITABLE", "syncRegistrations": "true"}, False)],
    ids=str,
)
def test_a_directory_is_proof_if_nobody_can_write_a_name_into_it(campus, slapd, config, proven):
    campus.call("PUT", "", {"editUsernameAllowed": True})
    campus.call("POST", "/components", slapd.provider(**config))
    invitations.invite(SHELL, make_workspace("course"), [Profile("p00")], role="manager", notify=False)
    invitation_worker.run()
    assert bool(managers()) == proven


def test_a_name_from_a_social_provider_is_no_proof(campus):
    campus.call("POST", "/identity-provider/instances", {"alias": "hub", "providerId": "github", "config": {}})
    review_profile(campus, "DISABLED")
    user = campus.create_user("prof")
    campus.call("POST", f"/users/{user.sub}/federated-identity/hub", {"userId": "1", "userName": "prof"})
    invite()
    invitation_worker.run()
    assert not Tenant.objects.exists()


@pytest.mark.parametrize("role", ["manager", "user"])
def test_a_managers_place_is_kept_while_the_course_is_archived(campus, role):
    campus.call("PUT", "", {"registrationAllowed": True})
    course = make_workspace("course")
    invitations.invite(SHELL, course, [Profile("prof")], role=role, notify=False)
    workspaces.set_archived(actor=SHELL, workspace=course, archived=True)
    user = Keycloak().user(campus.create_user("prof").sub)
    assert usernames.may_take(UsernamePolicy(Keycloak()), accounts.Identity.of(user)) == (role == "user")


@pytest.mark.parametrize("door", ["the portal", "kubectl"])
def test_a_tenant_for_a_name_that_is_taken_already_never_gives_it_rights(lab, campus, door):
    campus.call("PUT", "", {"registrationAllowed": True})
    name = campus.create_user(unique("prof"), email="someone@example.org").username
    if door == "kubectl":
        lab.apply(lab.tenant_file(name))
        lab.look()
    else:
        make_tenant(name)
    lab.attempt()
    tenant = Tenant.objects.get()
    assert "Rebind" in tenant.last_error
    path = ROLE_BINDING.path("tenant-editor", tenant.personal.name)
    assert not lab.cluster.get(path).get("subjects")
    assert [write for write in lab.cluster.portal_writes() if path in write] == [f"create {path} 201"]


def test_a_rename_takes_no_invitation(campus):
    campus.call("PUT", "", {"editUsernameAllowed": True})
    user = campus.create_user("student")
    tenant = make_person("student", sub=user.sub).tenant
    invite()
    Keycloak().update_user(user.sub, {"username": "prof"})
    with pytest.raises(usernames.SignInRefused):
        usernames.require_own(accounts.Identity.of(Keycloak().user(user.sub)))
    look_up_again()
    assert managers() == set() and Invitation.objects.exists()
    assert fresh(tenant).username == "student" and "Nothing shows" in fresh(tenant).suspended_for


def test_a_waiting_tenant_gives_a_chosen_name_no_rights_until_an_admin_vouches(lab, campus, settings):
    settings.PORTAL_CREATE_ACCOUNTS = False
    course = make_workspace(unique("course"))
    tenant = make_tenant(unique("prof"), workspaces=[{"name": course.name, "role": "manager"}])

    def rights():
        return {lab.may(tenant.username, "get", "pods", one) for one in (tenant.personal.name, course.namespace.name)}

    def follows(registration):
        campus.call("PUT", "", {"registrationAllowed": registration})
        tasks.check_accounts()
        lab.settle()
        return wait_until(lambda: rights() == {not registration})

    assert follows(False) and follows(True) and lab.plan() == [] and follows(False) and follows(True)

    user = campus.create_user(tenant.username, email="someone@example.org")
    campus.call("PUT", "", {"registrationAllowed": False})
    tasks.check_accounts()
    lab.attempt()
    assert fresh(tenant).sub is None and "Rebind" in fresh(tenant).last_error
    assert rights() == {False} and campus.roles_of(user.sub) == set()

    accounts.rebind(actor=SHELL, tenant=tenant)
    lab.settle()
    assert fresh(tenant).sub == user.sub and wait_until(lambda: rights() == {True})


def test_an_admins_word_is_for_the_account_that_has_the_name_now(lab, campus, settings):
    settings.PORTAL_CREATE_ACCOUNTS = False
    campus.call("PUT", "", {"registrationAllowed": True})
    tenant = make_tenant(unique("prof"))
    lab.attempt()
    assert not lab.may(tenant.username, "get", "pods", tenant.personal.name)
    accounts.rebind(actor=SHELL, tenant=tenant)
    lab.settle()
    user = campus.create_user(tenant.username, email="someone@example.org")
    with pytest.raises(usernames.SignInRefused):
        usernames.require_own(accounts.Identity.of(Keycloak().user(user.sub)))


def test_with_the_rights_of_0_1_a_proxys_error_is_not_taken_for_open_registration(campus, old_sync_client, monkeypatch):
    monkeypatch.setattr("requests.get", lambda *_, **__: Mock(status_code=502))
    invite()
    look_up_again()
    assert Invitation.objects.exclude(lookup_due=None).get().needs_proof is False


def test_the_rights_of_0_1_show_what_they_can(campus, university, old_sync_client):
    user = campus.create_user("ada")
    assert UsernamePolicy(Keycloak()).openings_for(user.sub) == []
    campus.call("PUT", "", {"registrationAllowed": True, "editUsernameAllowed": True})
    broker(campus, university)
    assert UsernamePolicy(Keycloak()).openings_for(user.sub) == [REGISTRATION, UNSEEN, EDITING]
