"""Keycloak as the issuer of tokens: its addresses, its signing keys, and the checks that every token must pass."""

import functools
import logging
import math
import os
import time
from datetime import UTC, datetime
from http.cookiejar import DefaultCookiePolicy
from typing import Any
from urllib.parse import quote

import jwt
import requests
from django.conf import settings
from django.utils.translation import gettext as _

from core.errors import Fault
from core.text import printable
from tenants.accounts.services import Identity
from tenants.models import LOCAL

logger = logging.getLogger(__name__)

Claims = dict[str, Any]

ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512")
TIMEOUT_SECONDS = 5
LEEWAY_SECONDS = 30
KEYS_FRESH_SECONDS = 300
KEYS_PAUSE_SECONDS = 10
MAX_TOKEN_LENGTH = 65536
CONNECTION_SECONDS = 4  # less than servers and firewalls let a connection idle, so that none is used as it is dropped


class InvalidToken(Exception):
    """The token proves nothing. The message is fit to show to whoever sent it."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


def issuer() -> str:
    return f"{settings.PORTAL_KEYCLOAK_URL}/realms/{quote(settings.PORTAL_KEYCLOAK_REALM)}"


def endpoint(name: str) -> str:
    return f"{issuer()}/protocol/openid-connect/{name}"


def outage() -> Fault:
    return Fault(_("Keycloak does not answer."))


def call(
    method: str, url: str, form: dict[str, str] | None = None, *, seconds: float, **options: Any
) -> requests.Response:
    """A request to Keycloak. Those of one rush share their connections, and so the work of TLS."""
    session = _session(os.getpid(), time.monotonic() // CONNECTION_SECONDS)
    trust = settings.PORTAL_KEYCLOAK_CA_FILE or True
    return session.request(method, url, data=form, verify=trust, timeout=seconds, **options)


@functools.lru_cache(1)
def _session(pid: int, period: float) -> requests.Session:
    session = requests.Session()
    session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))  # it serves many people
    return session


class KeyRing:
    """A realm's public keys. They outlast an outage, and made-up key ids cannot make us flood Keycloak."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.keys: dict[str, jwt.PyJWK] = {}
        self.fetched_at = self.tried_at = -math.inf

    def refresh(self) -> bool:
        """Whether Keycloak answered."""
        try:
            response = call("GET", self.url, seconds=TIMEOUT_SECONDS)
            response.raise_for_status()
            found = jwt.PyJWKSet([key for key in response.json()["keys"] if key.get("use") == "sig"])
        except (OSError, ValueError, LookupError, TypeError, jwt.PyJWTError) as error:
            logger.warning("Cannot read Keycloak's signing keys: %s", error)
            self.tried_at = time.monotonic()
            return False
        self.keys = {str(key.key_id): key for key in found.keys}
        self.fetched_at = self.tried_at = time.monotonic()
        return True

    def find(self, key_id: str) -> jwt.PyJWK:
        now = time.monotonic()
        wanted = key_id not in self.keys or now - self.fetched_at > KEYS_FRESH_SECONDS
        if wanted and now - self.tried_at > KEYS_PAUSE_SECONDS:
            self.refresh()
        if key := self.keys.get(key_id):
            return key
        if self.tried_at > self.fetched_at:
            raise outage()
        raise InvalidToken(_("The token was not signed by this portal's Keycloak realm."))


key_ring = functools.cache(KeyRing)


def answers() -> bool:
    """Asked before we send a browser to Keycloak, so that an outage shows our page and not the browser's."""
    return key_ring(endpoint("certs")).refresh()


def verify(token: str, *, kind: str, audience: list[str], require: tuple[str, ...] = ("sub", "exp")) -> Claims:
    """The claims of a genuine, current token whose `typ` is `kind`. Raises `InvalidToken`, or `Fault` in an outage."""
    try:
        if not settings.PORTAL_KEYCLOAK_URL or len(token) > MAX_TOKEN_LENGTH or not token.isascii():
            raise jwt.DecodeError
        key = key_ring(endpoint("certs")).find(jwt.get_unverified_header(token).get("kid", ""))
        claims = jwt.decode(
            token,
            key,
            algorithms=ALGORITHMS,
            issuer=issuer(),
            audience=audience,
            leeway=LEEWAY_SECONDS,
            options={"require": ["iat", *require]},
        )
    except (jwt.PyJWTError, RecursionError) as error:
        raise InvalidToken(_explain(error, audience)) from error
    if claims.get("typ") != kind:
        raise InvalidToken(_("This is the wrong kind of token: its `typ` must be `%s`.") % kind)
    sub = claims.get("sub", "")
    if sub != printable(sub) or sub.startswith(LOCAL) or (not sub and "sub" in require):
        raise InvalidToken(_("The token's `sub` cannot name an account."))
    return claims


def _explain(error: Exception, audience: list[str]) -> str:
    match error:
        case jwt.ExpiredSignatureError():
            return _("The token has expired.")
        case jwt.ImmatureSignatureError():
            return _("The token is not valid yet. The clocks of Keycloak and the portal may differ.")
        case jwt.InvalidIssuerError():
            return _("The token's issuer is not `%s`.") % issuer()
        case jwt.InvalidAudienceError() | jwt.MissingRequiredClaimError(claim="aud"):
            return _("The token is not meant for this portal: its `aud` must include `%s`.") % audience[0]
        case jwt.MissingRequiredClaimError():
            return _("The token has no `%s` claim.") % error.claim
    return _("This is not a valid token.")


def issued_at(claims: Claims) -> datetime:
    return datetime.fromtimestamp(int(claims["iat"]), UTC)


def identity(claims: Claims) -> Identity:
    roles = claims.get("resource_access", {}).get(settings.PORTAL_KEYCLOAK_ROLES_CLIENT, {}).get("roles", [])
    roles = roles if isinstance(roles, list) else [roles]
    return Identity(
        sub=claims["sub"],
        username=claims.get("preferred_username") or "",
        email=claims.get("email") or "",
        email_verified=claims.get("email_verified") is True,
        first_name=claims.get("given_name") or "",
        last_name=claims.get("family_name") or "",
        is_admin=settings.PORTAL_ADMIN_ROLE in roles,
        is_support=bool(settings.PORTAL_SUPPORT_ROLE) and settings.PORTAL_SUPPORT_ROLE in roles,
    )
