"""Keeping the Keycloak session behind each portal session, so that a sign-out on one side reaches the other.

Keycloak tells us of a sign-out only while it still has the session, and forgets one that is idle for 30 minutes. So a
worker renews it for as long as ours lasts, and no page waits for that. A session that Keycloak has lost or let run out
was not signed out, so ours goes on.
"""

import logging
import time
from datetime import timedelta
from typing import Any

import requests
from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from core.errors import Fault
from core.keycloak.client import Keycloak
from portal.signin import provider, sessions
from portal.signin.models import KeycloakSession, Logout
from portal.signin.provider import Claims
from tenants.models import Account

logger = logging.getLogger(__name__)

LONGEST_PAUSE_SECONDS = 600
RETRY = timedelta(minutes=1)
TRIP = timedelta(seconds=30)  # the browser goes first: only it can also sign out at an identity provider
ROUND_SECONDS = 20

# Keycloak's words. The first is for any token from before the realm's "Sign out all active sessions".
REVOKED, GONE = "Stale token", "Session not active"


def remember(account: Account, claims: Claims, grant: dict[str, Any]) -> KeycloakSession:
    values = {
        "account": account,
        "id_token": grant["id_token"],
        "issued_at": provider.issued_at(claims),
        "started_at": timezone.now(),
        "signed_out": False,
    }
    values |= _renewed(grant)
    session = [KeycloakSession(sid=claims["sid"], **values)]
    return KeycloakSession.objects.bulk_create(
        session, update_conflicts=True, unique_fields=["sid"], update_fields=values
    )[0]


def note_sign_out(session: KeycloakSession) -> None:
    KeycloakSession.objects.filter(pk=session.pk).update(signed_out=True, due_at=timezone.now() + TRIP)


def finish_sign_out(session: KeycloakSession) -> None:
    """For a browser that never got to Keycloak. Raises `Fault` in an outage."""
    if _post("logout", refresh_token=session.refresh_token).status_code >= 500:
        raise provider.outage()
    _unchanged(session).delete()


def renew_due() -> None:
    deadline = time.monotonic() + ROUND_SECONDS
    due = KeycloakSession.objects.filter(due_at__lte=timezone.now())
    for session in list(due.select_related("account").order_by("due_at")):
        if time.monotonic() > deadline:
            return
        # Whoever moves the date has the session: a realm may allow each refresh token only one use.
        if not _unchanged(session).filter(due_at=session.due_at).update(due_at=timezone.now() + RETRY):
            continue
        try:
            _attend(session)
        except Fault as fault:
            logger.warning("A Keycloak session could not be renewed or ended: %s", fault)
            _unchanged(session).update(interrupted=True)
            if not provider.answers():
                KeycloakSession.objects.filter(interrupted=False).update(interrupted=True)
                return


def _attend(session: KeycloakSession) -> None:
    if session.signed_out:
        finish_sign_out(session)
    elif _is_over(session):
        _unchanged(session).update(due_at=None)  # its tokens stay, for a late sign-out
    elif (refusal := _renew(session)) is not None:
        if _was_signed_out(session, refusal):
            Logout.objects.create(sid=session.sid, sub=session.account.sub, at=session.issued_at)
        _unchanged(session).update(interrupted=True)


def _is_over(session: KeycloakSession) -> bool:
    """Whether the portal's own session has ended."""
    account = session.account
    origin = {"sid": session.sid, "sub": account.sub, "iat": session.issued_at.timestamp()}
    return (
        timezone.now() > session.started_at + timedelta(seconds=settings.SESSION_COOKIE_AGE)
        or not account.is_active
        or session.started_at < (account.valid_from or session.started_at)
        or sessions.signed_out_since(origin)
    )


def _renew(session: KeycloakSession) -> str | None:
    """None if it worked. Otherwise Keycloak's reason, if it gave one."""
    if not (settings.PORTAL_RENEW_SESSIONS and session.refresh_token):
        return ""
    response = _post("token", grant_type="refresh_token", refresh_token=session.refresh_token)
    try:
        answer = response.json()
    except ValueError:
        raise provider.outage() from None
    if not response.ok:
        return answer.get("error_description", "")
    _unchanged(session).update(**_renewed(answer))
    return None


def _was_signed_out(session: KeycloakSession, refusal: str) -> bool:
    """An admin's sign-out leaves its time on the user, with or without a session.

    A session that is gone before its time was signed out while Keycloak could not reach us. That holds only if nothing
    else went wrong, since Keycloak can also lose sessions in an outage of its own or of its directory.
    """
    if refusal == REVOKED:
        return True
    signed_out_at = Keycloak().signed_out_at(session.account.sub)
    if signed_out_at is None:
        return False  # that is for the account check to judge
    return signed_out_at >= session.issued_at.timestamp() or (refusal == GONE and not session.interrupted)


def _renewed(grant: dict[str, Any]) -> dict[str, Any]:
    pause = min(grant.get("refresh_expires_in", 0) / 3, LONGEST_PAUSE_SECONDS)
    due_at = timezone.now() + timedelta(seconds=pause)
    return {"refresh_token": grant.get("refresh_token", ""), "due_at": due_at, "interrupted": False}


def _unchanged(session: KeycloakSession) -> QuerySet[KeycloakSession]:
    """Its row, unless the person has signed in or out since we read it."""
    return KeycloakSession.objects.filter(pk=session.pk, started_at=session.started_at, signed_out=session.signed_out)


def _post(endpoint: str, **form: str) -> requests.Response:
    client = {"client_id": settings.PORTAL_OIDC_CLIENT_ID, "client_secret": settings.PORTAL_OIDC_CLIENT_SECRET}
    url = provider.endpoint(endpoint)
    try:
        return provider.call("POST", url, form | client, seconds=provider.TIMEOUT_SECONDS, allow_redirects=False)
    except OSError as error:
        raise provider.outage() from error
