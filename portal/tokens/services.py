"""Issuing and checking API tokens."""

import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor
from core.audit.models import record
from core.errors import Refused
from core.text import clean_text
from core.transactions import writing
from portal.tokens.models import ApiToken
from tenants.accounts.models import LOCAL, Account

PREFIX = "tpt_"
MAX_DAYS = 366


def _digest(secret: str) -> str:
    """A token is 256 random bits, so a fast hash is as good as a slow one."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def operator_account() -> Account:
    """The admin that whoever has a shell on the portal already is."""
    defaults = {"username": "operator", "is_admin": True, "password": "!"}
    return Account.objects.get_or_create(sub=f"{LOCAL}operator", defaults=defaults)[0]


@writing()
def issue(*, actor: Actor, account: Account, name: str, days: int, read_only: bool = False) -> tuple[ApiToken, str]:
    """Returns the token and its secret, which cannot be seen again. The caller is the account's owner, or the shell."""
    if not 1 <= days <= MAX_DAYS:
        raise Refused("days", _("A token lasts from 1 to %d days.") % MAX_DAYS)
    secret = PREFIX + secrets.token_urlsafe(32)
    token = ApiToken.objects.create(
        account=account,
        name=clean_text("name", name, limit=100),
        digest=_digest(secret),
        read_only=read_only,
        expires_at=timezone.now() + timedelta(days=days),
    )
    kind, subject = ("tenant", account.tenant.name) if account.tenant else ("account", account.username[:253])
    record(
        actor,
        "issue API token",
        kind,
        subject,
        after={"name": token.name, "readOnly": read_only, "expiresAt": token.expires_at},
    )
    return token, secret


def find(secret: str) -> ApiToken | None:
    token = ApiToken.objects.select_related("account").filter(digest=_digest(secret)).first()
    return token if token and token.valid else None
