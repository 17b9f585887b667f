"""How a browser session starts and ends. `Account` ends it too, by turning inactive or moving `valid_from`."""

from datetime import timedelta

from django.conf import settings
from django.contrib import auth
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _

from core.mail.models import hashed
from core.prepared import Argument, prepared
from core.text import printable
from portal import languages
from portal.signin import provider
from portal.signin.models import KeycloakSession, Logout
from portal.signin.provider import Claims, InvalidToken
from tenants.models import Account

ID_TOKEN = "oidc_id_token"
ORIGIN = "keycloak_session"
COOKIE = "signed_in_through"
LOGOUT_EVENT = "http://schemas.openid.net/event/backchannel-logout"


def start(request: HttpRequest, account: Account, *, claims: Claims | None = None, seconds: int = 0) -> None:
    """The end is a fixed moment, so using the session does not prolong it."""
    auth.login(request, account)
    languages.note_sign_in(request, account, (claims or {}).get("locale"))
    request.session.set_expiry(timezone.now() + timedelta(seconds=seconds or settings.SESSION_COOKIE_AGE))
    if claims:
        request.session[ORIGIN] = {name: claims.get(name) for name in ("sid", "sub", "iat")}


def mark_browser(response: HttpResponse, session: KeycloakSession) -> None:
    """Like Keycloak's own cookie, this one outlasts our session and goes with the browser. It opens nothing."""
    response.set_signed_cookie(
        COOKIE, session.sid, httponly=True, samesite="Lax", secure=settings.SESSION_COOKIE_SECURE
    )


def at_keycloak(request: HttpRequest) -> KeycloakSession | None:
    """The session that this browser may still have at Keycloak."""
    sid = request.get_signed_cookie(COOKIE, None) or request.session.get(ORIGIN, {}).get("sid")
    return KeycloakSession.objects.filter(sid=sid).first() if sid else None


def safe_target(url: str | None) -> str:
    """Where to go after signing in: `url` if it is a path on this site, else home."""
    if url and url.startswith("/") and url == printable(url, 2000) and url_has_allowed_host_and_scheme(url, None):
        return url
    return "/"


def accept_logout(token: str) -> None:
    """Note a back-channel logout. It ends only what began before it, so replaying it harms nobody."""
    claims = provider.verify(token, kind="Logout", audience=[settings.PORTAL_OIDC_CLIENT_ID], require=())
    sid, sub = printable(claims.get("sid")), claims.get("sub", "")
    if LOGOUT_EVENT not in (claims.get("events") or ()) or "nonce" in claims or not (sid or sub):
        raise InvalidToken(_("This is not a logout token."))
    if not Logout.objects.filter(sid=sid, sub=sub, at=provider.issued_at(claims)).exists():
        Logout.objects.create(sid=sid, sub=sub, at=provider.issued_at(claims))


def signed_out_since(claims: Claims) -> bool:
    """Whether Keycloak has ended the session that a token came from."""
    subs, sid = [claims["sub"], hashed(claims["sub"])], printable(claims.get("sid")) or None
    return bool(_logouts(subs, sid, provider.issued_at(claims)))


@prepared
def _logouts(subs: Argument, sid: Argument, since: Argument) -> QuerySet[Logout, int]:
    return Logout.objects.filter(Q(sid="", sub__in=subs) | Q(sid=sid), at__gte=since).values_list("pk", flat=True)[:1]
