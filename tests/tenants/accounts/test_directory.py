"""A real Keycloak that federates a real LDAP directory."""

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.errors import Fault
from core.keycloak import client
from core.keycloak.client import Keycloak
from core.sync import brake
from core.sync.models import Heartbeat, Hold
from portal.signin import keycloak_sessions
from portal.signin.models import KeycloakSession
from tenants import services, tasks
from tenants.accounts import keycloak_check
from tenants.accounts.services import end_access
from tenants.enrolment import invitation_worker, invitations
from tenants.enrolment.models import Invitation, Profile
from tenants.models import Account, AccountCheck, Tenant
from tests.browser import submit_credentials
from tests.factories import fresh, make_person, make_tenant, make_workspace
from tests.servers.directory import PEOPLE
from tests.servers.waiting import wait_until


def federate(campus, slapd, **config):
    campus.call("POST", "/components", slapd.provider(**config))


def reconfigure(campus, **config):
    [directory] = campus.call("GET", "/components?type=org.keycloak.storage.UserStorageProvider")
    directory["config"] |= {key: [value] for key, value in config.items()}
    campus.call("PUT", f"/components/{directory['id']}", directory)


def signed_in(campus, *usernames, admin=False):
    accounts = []
    for username in usernames:
        [user] = campus.call("GET", f"/users?username={username}&exact=true")
        if admin:
            role = campus.admin.get_client_role(campus.cluster_client_id, "admin")
            campus.admin.assign_client_role(user["id"], campus.cluster_client_id, [role])
        accounts.append(make_person(username, sub=user["id"], is_admin=admin))
    return accounts


def check():
    """What the check reports."""
    tasks.check_accounts()
    return Heartbeat.objects.get(name="account check").error


def suspended():
    return set(Tenant.objects.exclude(suspended_at=None).values_list("name", flat=True))


def ended():
    return {account.username for account in Account.objects.all() if account.valid_from or not account.enabled}


OUTAGES = {
    "stopped": lambda campus, slapd: slapd.process.stop(),
    "frozen": lambda campus, slapd: slapd.process.freeze(),
    "wrong password": lambda campus, slapd: reconfigure(campus, bindCredential="expired"),
    "switched off": lambda campus, slapd: reconfigure(campus, enabled="false"),
}


@pytest.mark.parametrize("imported", ["true", "false"], ids=["imported", "not imported"])
@pytest.mark.parametrize("outage", OUTAGES)
def test_an_outage_suspends_nobody_and_ends_nothing(campus, slapd, outage, imported):
    federate(campus, slapd, importEnabled=imported, connectionTimeout="1000", readTimeout="1000")
    signed_in(campus, "p00")
    [admin] = signed_in(campus, "p01", admin=imported == "true")  # Keycloak gives the others no role
    local = campus.create_user("local")
    make_person("local", sub=local.sub)
    campus.admin.disable_user(local.sub)

    OUTAGES[outage](campus, slapd)
    campus.call("POST", "/clear-user-cache")
    report = check()
    assert suspended() == ended() == {"local"} and not Hold.objects.exists()
    assert Account.objects.get(username="p01").is_admin == admin.is_admin
    assert "directory `campus`" in report

    slapd.process.thaw()
    slapd.process.start()
    reconfigure(campus, bindCredential="reader", enabled="true")
    assert check() == "" and suspended() == {"local"}


def test_a_session_outlasts_renewals_during_and_after_an_outage(campus, slapd, live_server, settings, page):
    settings.PORTAL_URL, settings.PASSWORD_SIGN_IN = live_server.url, False
    campus.install(live_server.url)
    federate(campus, slapd, cachePolicy="NO_CACHE")
    page.goto(f"{live_server.url}/oidc/authenticate/")
    submit_credentials(page, "p00")
    page.wait_for_load_state("networkidle")
    page.goto("about:blank")  # or its requests would meet the test's own queries
    for change in (slapd.process.stop, slapd.process.start):
        change()
        assert KeycloakSession.objects.update(due_at=timezone.now()) == 1
        keycloak_sessions.renew_due()
        check()
        assert page.request.get(live_server.url, max_redirects=0).status == 200


def test_a_directory_that_is_back_before_the_check_asks_again_suspends_nobody(campus, slapd):
    federate(campus, slapd, cachePolicy="NO_CACHE")
    signed_in(campus, "p00", "p01")

    class Flapping(Keycloak):
        def users_by_id(self, user_ids):
            slapd.process.stop()
            found = list(super().users_by_id(user_ids))
            slapd.process.start()
            assert [user.enabled for user in found] == [False, False]
            return found

    with pytest.raises(Fault, match="directory `campus`"):
        keycloak_check.run(Flapping())
    assert suspended() == ended() == set()


@pytest.mark.parametrize("config", [{}, {"removeInvalidUsersEnabled": "false"}, {"importEnabled": "false"}], ids=str)
def test_someone_who_left_the_directory_is_suspended(campus, slapd, config):
    federate(campus, slapd, cachePolicy="MAX_LIFESPAN", maxLifespan="1000", **config)
    signed_in(campus, "p00", "p01", admin="importEnabled" not in config)
    assert check() == ""
    slapd.remove("p00")
    assert wait_until(lambda: check() == "" and suspended()) == ended() == {"p00"}
    assert not Account.objects.get(username="p00").is_admin


def test_an_admin_from_the_directory_loses_the_role_as_any_other(campus, slapd):
    federate(campus, slapd)
    demoted, _ = signed_in(campus, "p00", "p01", admin=True)
    Keycloak().revoke(demoted.sub, [Keycloak().role("admin")])
    assert check() == "" and ended() == set()
    assert Account.objects.get(is_admin=True).username == "p01"


def test_the_brake_holds_all_that_an_emptied_directory_would_end(campus, slapd, settings):
    settings.PORTAL_BRAKE = 2
    federate(campus, slapd, removeInvalidUsersEnabled="false")
    signed_in(campus, "p00", "p01", "p02")
    reconfigure(campus, customUserSearchFilter="(uid=nobody)")
    check()
    assert suspended() == ended() == set() and len(Hold.objects.get().subjects) == 3
    reconfigure(campus, customUserSearchFilter="(uid=*)")
    assert check() == "" and Hold.objects.get().released_at

    reconfigure(campus, customUserSearchFilter="(uid=nobody)")
    check()
    brake.release(actor=SHELL, action="suspend")
    assert suspended() == ended() == {"p00", "p01", "p02"}


def test_with_the_rights_of_0_1_keycloaks_own_word_suspends_and_an_outage_does_not(campus, slapd, old_sync_client):
    federate(campus, slapd, editMode="UNSYNCED", cachePolicy="NO_CACHE")
    disabled, _, _ = signed_in(campus, "p00", "p01", "p02")
    campus.admin.disable_user(disabled.sub)
    slapd.remove("p01")
    assert check() == "" and suspended() == {"p00", "p01"}

    reconfigure(campus, enabled="false")
    assert "view-realm" in check()
    reconfigure(campus, enabled="true")
    slapd.process.stop()
    assert "does not answer" in check()
    assert suspended() == ended() == {"p00", "p01"}


def test_with_the_rights_of_0_1_a_directory_is_believed_while_another_of_its_people_is_enabled(
    campus, slapd, old_sync_client
):
    federate(campus, slapd, editMode="UNSYNCED", removeInvalidUsersEnabled="false")
    _, staying = signed_in(campus, "p00", "p01", admin=True)
    disabled, _ = signed_in(campus, "p02", "p03")
    assert check() == ""
    reconfigure(campus, enabled="false")
    assert "view-realm" in check() and suspended() == ended() == set()

    reconfigure(campus, enabled="true", cachePolicy="NO_CACHE")
    campus.admin.disable_user(disabled.sub)
    slapd.remove("p00")
    slapd.remove("p03")
    before = timezone.now()
    assert check() == "" and suspended() == ended() == {"p00", "p02", "p03"}
    assert Account.objects.get(is_admin=True, confirmed_at__gt=before) == staying


@pytest.mark.parametrize("rights", ["of today", "of 0.1"])
def test_those_who_left_earlier_cost_no_call_of_their_own(campus, slapd, request, rights):
    if rights == "of 0.1":
        request.getfixturevalue("old_sync_client")
    federate(campus, slapd, cachePolicy="NO_CACHE", removeInvalidUsersEnabled="false")
    signed_in(campus, "p00")

    def calls():
        made = []
        keycloak_check.run(Keycloak(lambda: made.append(1)))
        return len(made)

    before = calls()
    for account in [*signed_in(campus, "p01", "p02"), make_person("deleted", sub="no-such-id")]:
        services.suspend(actor=SHELL, tenant=account.tenant)
        end_access(account)
    slapd.remove("p01")
    slapd.remove("p02")
    assert calls() == before


def test_a_pause_after_wrong_passwords_suspends_and_demotes_nobody(campus):
    campus.call("PUT", "", {"bruteForceProtected": True, "failureFactor": 1, "waitIncrementSeconds": 900})
    campus.create_user("ada")
    [account] = signed_in(campus, "ada", admin=True)
    with pytest.raises(AssertionError, match="invalid_grant"):
        campus.k8s_token("ada", "a slip")
    wait_until(lambda: campus.call("GET", f"/attack-detection/brute-force/users/{account.sub}")["disabled"])
    assert check() == "" and suspended() == ended() == set() and Account.objects.get().is_admin


def test_the_check_reads_only_our_people_and_follows_them(campus, slapd):
    federate(campus, slapd, cachePolicy="NO_CACHE")
    signed_in(campus, "p00", "p01")
    slapd.change(f"dn: uid=p01,{PEOPLE}\nchangetype: modify\nreplace: sn\nsn: Married\n")
    before = slapd.entries_read()
    assert check() == ""
    assert campus.call("GET", "/users/count") == 2 and slapd.entries_read() - before == 2
    assert Tenant.objects.get(name="p01").last_name == "Married"


def test_a_second_check_does_not_start_while_one_runs(campus):
    user = campus.create_user("ada")
    make_person("ada", sub=user.sub)
    campus.admin.disable_user(user.sub)
    meanwhile = []

    def start_another():
        if not meanwhile:
            tasks.check_accounts()
            meanwhile.append((suspended(), Heartbeat.objects.exists()))

    keycloak_check.run(Keycloak(start_another))
    assert meanwhile == [(set(), False)] and suspended() == {"ada"}


def test_the_lease_of_a_check_that_died_runs_out(campus):
    AccountCheck.objects.create(pk=1, free_at=timezone.now() + keycloak_check.LEASE)
    tasks.check_accounts()
    assert not Heartbeat.objects.exists()
    AccountCheck.objects.update(free_at=timezone.now())
    assert check() == ""


def test_a_short_page_is_not_the_last(campus, slapd, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 3)
    federate(campus, slapd)
    keycloak, accounts = Keycloak(), signed_in(campus, *(f"p{number:02}" for number in range(8)))
    for account in accounts:
        keycloak.grant(account.sub, [keycloak.role("paged")])
    slapd.remove("p01")  # Keycloak finds that out, and drops the account, as it writes the first page
    paged = {user["id"] for user in keycloak.pages(f"{keycloak._role_path('paged')}/users")}
    assert paged == {account.sub for account in accounts if account.username != "p01"}


def test_the_holders_of_a_role_come_in_one_request(campus, slapd, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 3)
    federate(campus, slapd)
    sent = []
    keycloak, accounts = Keycloak(lambda: sent.append(1)), signed_in(campus, *(f"p{number:02}" for number in range(8)))
    local = {keycloak.create_user(f"local{number}", {}) for number in range(100)}  # beyond Keycloak's default limit
    for sub in local | {account.sub for account in accounts}:
        keycloak.grant(sub, [keycloak.role("whole")])
    slapd.remove("p01")
    sent.clear()
    holders, requests = keycloak.holders("whole"), len(sent)
    for sub in local:
        keycloak.delete_user(sub)
    assert holders == local | {account.sub for account in accounts if account.username != "p01"}
    assert requests == 1


@pytest.mark.parametrize("imported_before", [True, False])
def test_an_invited_person_is_looked_up_again_after_an_outage(campus, slapd, imported_before):
    federate(campus, slapd, cachePolicy="NO_CACHE")
    if imported_before:
        Keycloak().user_named("p00")
    course = make_workspace("course")
    invitations.invite(SHELL, course, [Profile("p00")], role="user", notify=False)
    slapd.process.stop()
    invitation_worker.run()
    waiting = Invitation.objects.get()
    assert waiting.lookup_due and not waiting.no_such_account

    slapd.process.start()
    Invitation.objects.update(lookup_due=waiting.created_at)
    invitation_worker.run()
    assert course.memberships.get().tenant.username == "p00"


def test_no_account_is_created_over_one_that_an_outage_hides(lab, campus, slapd):
    federate(campus, slapd)
    tenant = make_tenant("p00")
    slapd.process.stop()
    lab.attempt()
    assert campus.call("GET", "/users/count") == 0 and "directory `campus`" in fresh(tenant).last_error
    slapd.process.start()
    lab.settle()
    assert campus.admin.get_user(fresh(tenant).sub)["federationLink"]
