"""How the support role comes and ends, and what it must never show. The permission matrix decides each route."""

from datetime import timedelta

import pytest
from django.utils import timezone

from core.actor import SHELL, Door
from core.admin import display
from core.audit import looks
from core.audit.models import AuditEntry
from core.keycloak.client import Keycloak
from core.sync.models import ManagedNamespace
from portal.api.authentication import authenticate_access_token
from teaching.assignments.services import assignments, teams
from teaching.services import join_links
from tenants import services as tenants
from tenants.accounts import keycloak_check, sign_in
from tenants.accounts.services import Identity
from tenants.models import Account, Tenant
from tests.api import api_as
from tests.factories import make_person, quota, unique
from tests.pages import text_of
from tests.portal.signin.conftest import issuer
from tests.tenants.workloads.people import signed_in
from workspaces.models import Workspace

__all__ = ["issuer"]


def roles(*names):
    return {"resource_access": {"k8s": {"roles": list(names)}}}


def test_a_token_gives_the_role_only_while_it_carries_it(issuer, settings):
    actor = authenticate_access_token(issuer.token(**roles("portal-support"))).actor(Door.API)
    assert actor.is_support and actor.support_confirmed and not actor.sees_all and not Tenant.objects.exists()
    assert not authenticate_access_token(issuer.token()).is_support and Account.objects.get().is_support
    Account.objects.update(is_support=False, confirmed_at=timezone.now())
    assert not authenticate_access_token(issuer.token(age=60, **roles("portal-support"))).is_support
    settings.PORTAL_SUPPORT_ROLE = ""
    assert not authenticate_access_token(issuer.token(age=-2, **roles("portal-support", ""))).is_support


def test_a_role_that_a_site_has_for_its_cluster_opens_nothing(issuer):
    assert not authenticate_access_token(issuer.token(**roles("support", "workspace-support:manager"))).is_support


def test_a_token_with_the_support_role_does_not_confirm_an_admin(issuer):
    make_person("ada", is_admin=True)
    Account.objects.update(confirmed_at=timezone.now() - timedelta(minutes=6))
    authenticate_access_token(issuer.token(**roles("portal-support")))
    assert not Account.objects.get().actor(Door.PAGE).is_admin


def test_it_ends_in_sessions_and_tokens_when_keycloak_takes_it_away(db, realm, settings):
    settings.PORTAL_OPEN_SIGN_UP = False
    user = realm.create_user(unique("sam"))
    role = [realm.admin.get_client_role(realm.cluster_client_id, "portal-support")]
    realm.admin.assign_client_role(user.sub, realm.cluster_client_id, role)
    account = sign_in.sign_in(Identity(user.sub, user.username, is_support=True))
    browser, api = signed_in(account), api_as(account)

    def answers():
        keycloak_check.run(Keycloak())
        pages = [browser.get(address) for address in ("/help-desk/", "/admin/tenants/tenant/")]
        return {response.status_code for response in (*pages, api.get("help-desk/people/"))}

    assert answers() == {200} and Account.objects.get().confirmed_at > account.confirmed_at
    realm.admin.delete_client_roles_of_user(user.sub, realm.cluster_client_id, role)
    assert answers() == {404}


def test_without_keycloaks_word_it_only_reads(ada, sam, desk, settings):
    settings.PORTAL_KEYCLOAK_URL = "https://only-compared.invalid"
    Account.objects.update(confirmed_at=timezone.now() - timedelta(minutes=6))
    assert api_as(sam).get("tenants/ada/").status_code == 200
    assert api_as(sam).post("tenants/ada/resync/").status_code == 403
    assert "until Keycloak confirms" in desk.post(f"/help-desk/people/{ada.tenant.reference}/", follow=True).text
    assert "Re-sync" not in desk.get(f"/admin/tenants/tenant/{ada.tenant.pk}/change/").text
    assert not AuditEntry.objects.filter(action="resync").exists()


def test_a_teacher_with_the_role_keeps_their_rights_and_loses_all_when_suspended(ada):
    tom = make_person("tom", {"physics": "manager"}, is_support=True)
    api, browser = api_as(tom), signed_in(tom)
    assert api.patch("workspaces/physics/", json={"prettyName": "Optics"}).status_code == 200
    assert api.patch("me/", json={"createSandbox": True}).status_code == 200
    assert api.patch("tenants/tom/", json={"quota": quota()}).status_code == 403
    assert api.patch("workspaces/physics/", json={"quota": quota("9")}).status_code == 403
    tenants.suspend(actor=SHELL, tenant=tom.tenant)
    assert api.get("tenants/ada/").status_code == 401 and browser.get("/help-desk/").url.startswith("/sign-in/")


def test_nothing_that_it_opens_shows_or_spells_out_what_is_hidden(ada, sam, desk):
    physics, api = Workspace.objects.get(), api_as(sam)
    link = join_links.issue(actor=SHELL, workspace=physics)
    exam = assignments.create(actor=SHELL, workspace=physics, name="exam", fields={"title": "Exam", "quota": quota()})
    team = teams.create(actor=SHELL, assignment=exam, name="red", fields={"members": ["ada"]})
    type(team).objects.update(last_error="hidden starter")
    ManagedNamespace.objects.filter(pk=team.namespace_id).update(refusal="hidden starter")
    tenants.suspend(actor=SHELL, tenant=ada.tenant, reason="hidden reason")
    Tenant.objects.update(token_account="hidden-account")
    person, tenant = f"help-desk/people/{ada.tenant.reference}/", "/admin/tenants/tenant/"
    answers = [
        *map(api.get, ("tenants/", "tenants/ada/", "workspaces/physics/", "workspaces/physics/members/", person)),
        *map(desk.get, (f"/{person}", "/help-desk/workspaces/physics/", f"{tenant}{ada.tenant.pk}/change/")),
        desk.get(f"/admin/workspaces/workspace/{physics.pk}/change/"),
        desk.get(f"/admin/core/managednamespace/{team.namespace_id}/change/", follow=True),
    ]
    assert {answer.status_code for answer in answers} == {200}
    for hidden in (
        link.secret,
        "hidden starter",
        "hidden reason",
        "hidden-account",
        "/data/",
        "auditentry",
        "manifests",
    ):
        assert [answer.request["PATH_INFO"] for answer in answers if hidden in answer.text] == [], hidden
    for query in ("suspended_for__startswith=h", "token_account__gt=a", "shares__icontains=a"):
        assert desk.get(f"{tenant}?{query}").status_code == 400
    assert desk.get("/admin/workspaces/workspace/?join_link__secret__gt=a").status_code == 400
    assert (
        desk.get("/admin/enrolment/membership/?workspace_name=physics&role__exact=user").context["cl"].result_count == 1
    )


def test_what_is_empty_in_the_admin_is_a_dash(ada, desk):
    for row in (ada.tenant, ada.tenant.personal, Workspace.objects.get(), ada.tenant.memberships.get()):
        page = desk.get(display.url_of(row))
        assert page.status_code == 200 and "None" not in text_of(page), row


@pytest.mark.parametrize("door", ["page", "api", "admin"])
def test_a_look_is_audited_once_an_hour_and_its_subject_sees_it(ada, sam, desk, door):
    client, address = {
        "page": (desk, f"/help-desk/people/{ada.tenant.reference}/"),
        "api": (api_as(sam), "tenants/?search=ada"),
        "admin": (desk, f"/admin/tenants/tenant/{ada.tenant.pk}/change/"),
    }[door]
    entries = AuditEntry.objects.filter(action=looks.LOOK, actor="sam", door=door, kind="tenant", name="ada")
    assert [client.get(address).status_code for _ in range(2)] == [200, 200] and entries.count() == 1
    assert "Your account was looked up The help desk" in text_of(signed_in(ada).get("/activity/"))
    entries.update(at=timezone.now() - looks.ONE_LOOK)
    client.get(address)
    assert entries.count() == 2
