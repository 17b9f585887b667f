"""Who is calling. Cookies count for nothing here, so no other site can make a browser call the API."""

from typing import Any

from django.conf import settings
from django.db import OperationalError
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, IsAuthenticated
from rest_framework.request import Request

from core.errors import Forbidden
from core.text import printable
from core.transactions import editing_at_once
from portal.signin import provider, sessions
from portal.signin.provider import InvalidToken
from portal.tokens import services as tokens
from portal.tokens.models import ApiToken
from tenants.models import Account

LAPSED = gettext_lazy("This account's tokens have lapsed. Sign in to the portal, and they work again.")


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Account, Any] | None:
        scheme, _space, secret = request.headers.get("Authorization", "").strip().partition(" ")
        if scheme.lower() != "bearer":
            return None
        secret = secret.strip()
        if not secret.startswith(tokens.PREFIX):
            try:
                return authenticate_access_token(secret), None
            except provider.InvalidToken as problem:
                raise AuthenticationFailed(problem.message) from None
        token = tokens.find(secret)
        if token is None:
            raise AuthenticationFailed(
                LAPSED if tokens.has_lapsed(secret) else _("This token is unknown, expired or revoked.")
            )
        tokens.note_use(token)
        return token.account, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class TokenAllows(IsAuthenticated):
    """What the account may do is for the services to say."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if isinstance(request.auth, ApiToken) and request.auth.read_only and request.method not in SAFE_METHODS:
            raise Forbidden(_("This token is read-only."))
        return super().has_permission(request, view)


def authenticate_access_token(token: str) -> Account:
    """The caller's account, made if need be; never a tenant. Raises `InvalidToken`, or `Fault` in an outage.

    Keycloak is not asked. A token tells how things stood when it was issued, so what the portal has learnt since wins.
    """
    audience = [settings.PORTAL_OIDC_CLIENT_ID, settings.PORTAL_KEYCLOAK_ROLES_CLIENT]
    claims = provider.verify(token, kind="Bearer", audience=audience)
    client = printable(claims.get("azp"))
    if client not in settings.PORTAL_API_CLIENTS:
        message = _("Tokens of the client `%s` are not accepted. An operator can add it to PORTAL_API_CLIENTS.")
        raise InvalidToken(message % client)

    identity, issued_at = provider.identity(claims), provider.issued_at(claims)
    roles = {"is_admin": identity.is_admin, "is_support": identity.is_support}
    vouched = {**roles, "confirmed_at": min(issued_at, timezone.now())}
    new = {"username": printable(identity.username) or client, "password": "!", **vouched}
    ended = InvalidToken(_("The token's session has ended. Get a new token."))
    if sessions.signed_out_since(claims):
        raise ended
    account = Account.objects.get_or_create(sub=identity.sub, defaults=new)[0]
    if not account.is_active:
        raise InvalidToken(_("This account is suspended, disabled or deleted."))
    if account.tenant and account.tenant.lapsed_at:  # an offline token yields access tokens without a sign-in
        raise InvalidToken(str(LAPSED))
    if account.valid_from and issued_at < account.valid_from:
        raise ended

    if any(roles.values()) and account.confirmed_at < issued_at:
        try:
            with editing_at_once(account):
                Account.objects.filter(pk=account.pk, enabled=True, confirmed_at__lt=issued_at).update(**vouched)
        except OperationalError:  # the token vouches for this request all the same, and the next one stores that
            vars(account).update(vouched)
        else:
            account.refresh_from_db(fields=list(vouched))
    for flag in (flag for flag, held in roles.items() if not held):
        setattr(account, flag, False)  # for this request only: the token's scope may just leave the role out
    return account
