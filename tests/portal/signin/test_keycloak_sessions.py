"""The rules of renewal that take a clock or a rare answer. `test_signing_out.py` has the real Keycloak."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from core.actor import SHELL
from core.keycloak.client import Keycloak
from core.sync import lifecycle, restores
from portal.privacy import exporter
from portal.signin import sessions, tasks
from portal.signin.models import KeycloakSession
from tenants import services as tenants
from tenants.models import Tenant
from tests.portal.signin.test_oidc import begin, come_back, log_out, signed_in


def grant(token):
    return {"refresh_token": token, "refresh_expires_in": 1800}


def refusal(description):
    return 400, {"error": "invalid_grant", "error_description": description}


def work(issuer, exchange):
    issuer.exchange = exchange
    KeycloakSession.objects.exclude(due_at=None).update(due_at=timezone.now())
    tasks.renew_sessions()


@pytest.fixture
def ada(issuer, monkeypatch):
    monkeypatch.setattr(Keycloak, "signed_out_at", lambda self, sub: 0)
    client = Client()
    sent = begin(client)
    issuer.exchange = 200, {"id_token": issuer.token("ID", nonce=sent["nonce"]), **grant("first-secret")}
    come_back(client, sent)
    return client


@pytest.mark.parametrize("end", [None, "eight hours", "suspension", "logout token", "setting"])
def test_keycloaks_session_is_renewed_only_while_ours_lasts(ada, issuer, settings, end):
    if end == "eight hours":
        KeycloakSession.objects.update(started_at=timezone.now() - timedelta(hours=8))
    if end == "suspension":
        tenants.suspend(actor=SHELL, tenant=Tenant.objects.get())
        tenants.resume(actor=SHELL, tenant=Tenant.objects.get())
    if end == "logout token":
        log_out(ada, issuer)
    settings.PORTAL_RENEW_SESSIONS = end != "setting"
    work(issuer, (200, grant("second-secret")))
    assert KeycloakSession.objects.get().refresh_token == ("first-secret" if end else "second-secret")


@pytest.mark.parametrize("trouble", ["outage", "User disabled", "Invalid client or Invalid client credentials"])
def test_a_session_that_is_gone_after_trouble_was_lost_and_not_signed_out(ada, issuer, trouble):
    issuer.down = trouble == "outage"
    work(issuer, refusal(trouble))
    issuer.down = False
    work(issuer, refusal("Session not active"))
    assert signed_in(ada)
    work(issuer, (200, grant("second-secret")))
    work(issuer, refusal("Session not active"))
    assert not signed_in(ada)


def test_a_sign_out_in_an_outage_waits_for_keycloak(ada, issuer):
    issuer.down = True
    ada.post("/sign-out/")
    work(issuer, (204, {}))
    assert KeycloakSession.objects.get().signed_out
    issuer.down = False
    work(issuer, (204, {}))
    assert not KeycloakSession.objects.exists()


@pytest.mark.parametrize("origin", ["https://example.org", "http://testserver.example.org", "null", ""])
def test_another_site_cannot_sign_someone_out(ada, origin):
    ada.handler.enforce_csrf_checks = True
    assert ada.post("/sign-out/", headers={"Origin": origin} if origin else {}).status_code == 403 and signed_in(ada)


def test_a_forged_cookie_gets_nobodys_id_token(ada, client):
    client.cookies[sessions.COOKIE] = KeycloakSession.objects.get().sid
    assert "/logout?client_id=tenant-portal&" in client.post("/sign-out/").url


def test_the_tokens_are_in_no_export_and_are_forgotten_after_a_day(ada):
    document = str(exporter.of_tenant(SHELL, Tenant.objects.get()))
    assert "first-secret" not in document and KeycloakSession.objects.get().id_token not in document
    KeycloakSession.objects.update(started_at=timezone.now() - timedelta(days=1))
    tasks.forget_expired()
    assert not KeycloakSession.objects.exists()


def test_the_tokens_go_with_a_purge(ada):
    tenant = Tenant.objects.get()
    lifecycle.delete(actor=SHELL, row=tenant)
    lifecycle.purge(actor=SHELL, row=tenant)
    lifecycle.finish_purge(Tenant.objects.get())
    assert not Tenant.objects.exists() and not KeycloakSession.objects.exists()


def test_a_restored_database_renews_no_session(ada, issuer):
    restores.after_database_restore()
    work(issuer, (200, grant("second-secret")))
    assert KeycloakSession.objects.get().refresh_token == "first-secret" and not signed_in(ada)
