"""Issuing, checking and revoking API tokens."""

import secrets
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import OperationalError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor, Door
from core.audit.models import record
from core.errors import Forbidden, NotFound, Refused
from core.mail.models import hashed
from core.prepared import Argument, first, prepared
from core.sync import restores
from core.text import clean_text, timestamp
from core.transactions import editing, editing_at_once
from portal.signin import emergency
from portal.tokens.models import ApiToken
from tenants.credentials.services import require_not_lapsed
from tenants.models import LOCAL, Account, Tenant

PREFIX = "tpt_"
DEFAULT_DAYS, MAX_DAYS = 30, 366
MAX_LIVE = 50
USE_STEP = timedelta(minutes=5)


def operator_account() -> Account:
    """The admin that whoever has a shell on the portal already is."""
    defaults = {"username": "operator", "is_admin": True, "password": "!"}
    return Account.objects.get_or_create(sub=f"{LOCAL}operator", defaults=defaults)[0]


def visible(actor: Actor, caller: Account | None) -> QuerySet[ApiToken]:
    return ApiToken.objects.all() if actor.sees_all else ApiToken.objects.filter(account=caller)


def live(account: Account) -> QuerySet[ApiToken]:
    return ApiToken.objects.valid().filter(account=account)


def issue(
    *,
    actor: Actor,
    account: Account,
    name: str,
    days: int | None = None,
    read_only: bool = False,
    parent: ApiToken | None = None,
) -> tuple[ApiToken, str]:
    """Returns the token and its secret, which cannot be seen again. The caller is the account's owner, or the shell.

    Through the API the caller shows a `parent` token, which the new one cannot outlive.
    """
    with editing(account.tenant):
        if actor.door == Door.API and (parent is None or parent.read_only or not live(account).filter(pk=parent.pk)):
            raise Forbidden(_("Only a read-write API token can make another. Make the first one in the portal."))
        if account.sub == emergency.SUB:
            raise Forbidden(_("An emergency sign-in is too short to have tokens. Use `tenant-portal token create`."))
        for tenant in Tenant.objects.filter(sub=account.sub):
            require_not_lapsed(tenant)
        name = clean_text("name", name, limit=100)
        if actor.door != Door.COMMAND:
            if live(account).filter(name=name).exists():
                raise Refused(
                    "name", _("You already have a token called `%s`. Choose another name, or revoke it.") % name
                )
            if live(account).count() >= MAX_LIVE:
                raise Refused("", _("You can have %d tokens. Revoke one that you no longer use first.") % MAX_LIVE)
        secret = PREFIX + secrets.token_urlsafe(32)
        token = ApiToken.objects.create(
            account=account,
            name=name,
            digest=hashed(secret),  # of 256 random bits, so a fast hash is as good as a slow one
            read_only=read_only,
            expires_at=_expiry(days, parent),
            parent=parent,
        )
        _audit(actor, "issue API token", token)
        return token, secret


def _expiry(days: int | None, parent: ApiToken | None) -> datetime:
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise Refused("days", _("A token lasts from 1 to %d days.") % MAX_DAYS)
    expiry = timezone.now() + timedelta(days=days or DEFAULT_DAYS)
    if parent is None or expiry <= parent.expires_at:
        return expiry
    if days:
        message = _("A token cannot outlive the one that makes it, which expires at %s.")
        raise Refused("days", message % timestamp(parent.expires_at))
    return parent.expires_at


def revoke(*, actor: Actor, token: ApiToken, caller: Account | None = None) -> None:
    """End a token and all that were made with it. Unless `caller` is its account, this needs an admin."""
    with editing(token.account.tenant):
        if caller is None or caller.pk != token.account_id:
            if not actor.sees_all:
                raise NotFound(_("There is no such token."))
            actor.require_admin()
        family = [token]
        while family:
            member = family.pop()
            if ApiToken.objects.filter(pk=member.pk, revoked_at=None).update(revoked_at=timezone.now()):
                _audit(actor, "revoke API token", member)
                restores.note_revocation()
                family += ApiToken.objects.filter(parent=member)


def _audit(actor: Actor, action: str, token: ApiToken) -> None:
    account = token.account
    kind, subject = ("tenant", account.tenant.name) if account.tenant else ("account", account.username[:253])
    summary = {"name": token.name, "readOnly": token.read_only, "expiresAt": token.expires_at}
    record(actor, action, kind, subject, after=summary)


@prepared
def _with_digest(digest: Argument) -> QuerySet[ApiToken]:
    return ApiToken.objects.select_related("account").filter(digest=digest).order_by()


def find(secret: str) -> ApiToken | None:
    token = first(_with_digest(hashed(secret)))
    return token if token and token.valid else None


def has_lapsed(secret: str) -> bool:
    """For a token that `find` does not give: whether a sign-in would bring it back."""
    return ApiToken.objects.unended().filter(digest=hashed(secret)).exists()


def note_use(token: ApiToken) -> None:
    """Seldom, so that reading through the API does not turn into writing."""
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > USE_STEP:
        token.last_used_at = now
        with suppress(OperationalError), editing_at_once(token):
            ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
