"""mozilla-django-oidc, with our settings, our token checks and our rule of who is who."""

import logging
from typing import Any

import requests
from django.conf import settings
from django.utils.translation import gettext as _
from mozilla_django_oidc.auth import OIDCAuthenticationBackend

from core.prepared import first
from portal.signin import provider, refusals
from portal.signin.provider import Claims, InvalidToken
from tenants.accounts import sign_in, usernames
from tenants.models import Account, account_with

logger = logging.getLogger(__name__)


def library_setting(name: str, default: Any = None) -> Any:
    """The library's OIDC_* settings all follow from the portal's own."""
    return {
        "OIDC_OP_AUTHORIZATION_ENDPOINT": provider.endpoint("auth"),
        "OIDC_OP_TOKEN_ENDPOINT": provider.endpoint("token"),
        "OIDC_OP_JWKS_ENDPOINT": provider.endpoint("certs"),
        "OIDC_RP_CLIENT_ID": settings.PORTAL_OIDC_CLIENT_ID,
        "OIDC_RP_CLIENT_SECRET": settings.PORTAL_OIDC_CLIENT_SECRET,
        "OIDC_RP_SCOPES": "openid profile email",
        "OIDC_RP_SIGN_ALGO": "RS256",
        "OIDC_USE_PKCE": True,
        "OIDC_STORE_ID_TOKEN": True,  # Keycloak wants it back at sign-out
        "OIDC_TIMEOUT": 2 * provider.TIMEOUT_SECONDS,
        "OIDC_VERIFY_SSL": settings.PORTAL_KEYCLOAK_CA_FILE or True,
    }.get(name, default)


class CodeExpired(Exception):
    """The code in the callback is too old, or was used before."""


class KeycloakBackend(OIDCAuthenticationBackend):
    """`authenticate` raises `CodeExpired`, `InvalidToken`, `SignInRefused` or `Fault`, and leaves its findings here."""

    get_settings = staticmethod(library_setting)
    claims: Claims
    grant: dict[str, Any]

    def get_token(self, payload: dict[str, str]) -> dict[str, Any]:
        try:
            answer = provider.call("POST", self.OIDC_OP_TOKEN_ENDPOINT, payload, seconds=2 * provider.TIMEOUT_SECONDS)
            self.raise_token_response_error(answer)
            self.grant = answer.json()
        except OSError as error:
            logger.warning("Keycloak gave no token: %s", error)
            response = error.response if isinstance(error, requests.HTTPError) else None
            if response is None or response.status_code not in (400, 401):
                raise provider.outage() from error
            if "invalid_grant" in response.text:
                raise CodeExpired from error
            raise InvalidToken(_("Keycloak refused the portal's client id or secret.")) from error
        return self.grant

    def verify_token(self, token: str | None, **expected: Any) -> Claims:
        client = settings.PORTAL_OIDC_CLIENT_ID
        claims = provider.verify(token or "", kind="ID", audience=[client], require=("sub", "exp", "nonce"))
        if claims["nonce"] != expected["nonce"] or claims.get("azp", client) != client:
            raise InvalidToken(_("The token belongs to another sign-in."))
        return claims

    def get_or_create_user(self, access_token: str, id_token: str, payload: Claims) -> Account:
        self.claims = payload
        identity = provider.identity(payload)
        with refusals.recording(identity):
            usernames.require_own(identity)
            return sign_in.sign_in(identity)

    def get_user(self, user_id: int) -> Account | None:
        account = first(account_with(user_id))
        return account if account and account.is_active else None
