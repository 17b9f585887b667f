"""Keycloak access tokens, checked without asking Keycloak.

A token tells how things stood when it was issued, so whatever the portal has learnt since then wins.
"""

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from core.text import printable
from portal.signin import provider, sessions
from portal.signin.provider import InvalidToken
from tenants.models import Account

__all__ = ["InvalidToken", "authenticate"]


def authenticate(token: str) -> Account:
    """The caller's account, made if need be; never a tenant. Raises `InvalidToken`, or `Fault` in an outage."""
    audience = [settings.PORTAL_OIDC_CLIENT_ID, settings.PORTAL_KEYCLOAK_ROLES_CLIENT]
    claims = provider.verify(token, kind="Bearer", audience=audience)
    client = printable(claims.get("azp"))
    if client not in settings.PORTAL_API_CLIENTS:
        message = _("Tokens of the client `%s` are not accepted. An operator can add it to PORTAL_API_CLIENTS.")
        raise InvalidToken(message % client)

    identity, issued_at = provider.identity(claims), provider.issued_at(claims)
    vouched = {"is_admin": identity.is_admin, "confirmed_at": min(issued_at, timezone.now())}
    new = {"username": printable(identity.username) or client, "password": "!", **vouched}
    ended = InvalidToken(_("The token's session has ended. Get a new token."))
    if sessions.signed_out_since(claims):
        raise ended
    account = Account.objects.get_or_create(sub=identity.sub, defaults=new)[0]
    if not account.is_active:
        raise InvalidToken(_("This account is suspended, disabled or deleted."))
    if account.valid_from and issued_at < account.valid_from:
        raise ended

    if not identity.is_admin:
        account.is_admin = False  # for this request only: the token's scope may just leave the role out
    elif account.confirmed_at < issued_at:
        Account.objects.filter(pk=account.pk, enabled=True, confirmed_at__lt=issued_at).update(**vouched)
        account.refresh_from_db(fields=list(vouched))
    return account
