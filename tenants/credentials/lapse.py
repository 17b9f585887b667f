"""Letting the SSH keys and tokens of someone who no longer signs in lapse.

Keycloak is not told when an identity provider locks a person, and keys and tokens never pass through either. So only a
sign-in shows that someone is still welcome. Nothing is deleted: the next sign-in undoes a lapse.
"""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from core import dates
from core.actor import SYSTEM, Actor
from core.audit.models import AuditEntry
from core.mail import outbox
from core.sync import edits
from core.transactions import writing
from tenants.credentials import services
from tenants.models import Account, SshKey, Tenant

LAPSED, RESTORED = "credentials lapsed", "credentials restored"
AT_ONCE = 100


def period() -> timedelta:
    return timedelta(days=settings.PORTAL_LAPSE_DAYS)


def notice() -> timedelta:
    """From the first reminder to the lapse, however long the person has been away."""
    return min(timedelta(days=max(1, max(settings.PORTAL_REMINDER_DAYS, default=14))), period() / 2)


def review(api_token_holders: QuerySet[Any]) -> None:
    """`api_token_holders` selects the `sub` of each account with an API token that works."""
    now, everyone = timezone.now(), Tenant.objects.all()
    lapsed, announced = everyone.exclude(lapsed_at=None), everyone.filter(lapsed_at=None).exclude(lapses_at=None)
    if not period():
        _in_chunks(lapsed | announced, _restore_all)
        return
    first_reminder = now - period() + notice()
    active = Q(deleted_at=None, suspended_at=None)
    _in_chunks(lapsed.filter(_seen_since(now - period())), _restore_all)
    _in_chunks(announced.filter(_seen_since(first_reminder) | ~active), _restore_all)

    away = everyone.filter(active, lapsed_at=None).exclude(_seen_since(first_reminder))
    away = away.exclude(last_login=None, created_at__gt=first_reminder)
    _in_chunks(away.filter(_holds_credentials(api_token_holders), lapses_at=None), _announce)
    _remind(away.filter(lapses_at__gt=now))
    _in_chunks(away.filter(lapses_at__lte=now).exclude(_seen_since(now - period())), _lapse)


def restore(actor: Actor, tenant: Tenant) -> None:
    """Undo a lapse, or call off one that is announced."""
    if tenant.lapses_at:
        tenant.lapses_at = None
        tenant.save(update_fields=["lapses_at"])
    edits.edit(actor, tenant, RESTORED, lapsed_at=None)


def follow_last_login(actor: Actor, tenant: Tenant) -> None:
    """The CrownLabs frontend tells of a sign-in in this way."""
    if tenant.lapsed_at and tenant.last_login and tenant.last_login > timezone.now() - period():
        restore(actor, tenant)


def _seen_since(moment: datetime) -> Q:
    """The account knows of sign-ins too, which matters where a GitOps file owns `lastLogin`."""
    return Q(last_login__gt=moment) | Q(sub__in=Account.objects.filter(last_login__gt=moment).values("sub"))


def _holds_credentials(api_token_holders: QuerySet[Any]) -> Q:
    issued = AuditEntry.objects.filter(action=services.ISSUED, at__gt=timezone.now() - services.token_lifetime())
    return (
        Q(pk__in=SshKey.objects.values("tenant"))
        | Q(sub__in=api_token_holders)
        | (Q(name__in=issued.values("name")) & ~Q(token_account=""))
    )


def _in_chunks(tenants: QuerySet[Tenant], change: Callable[[list[Tenant]], None]) -> None:
    """Each chunk is selected again under the lock, since someone may have just signed in."""
    ids = list(tenants.values_list("pk", flat=True))
    for first in range(0, len(ids), AT_ONCE):
        with writing():
            change(list(tenants.filter(pk__in=ids[first : first + AT_ONCE])))


def _restore_all(tenants: list[Tenant]) -> None:
    for tenant in tenants:
        restore(SYSTEM.in_bulk(), tenant)


def _announce(tenants: list[Tenant]) -> None:
    rows = Tenant.objects.filter(pk__in=[tenant.pk for tenant in tenants])
    rows.update(lapses_at=timezone.now() + notice())
    _remind(rows)


def _remind(tenants: Iterable[Tenant]) -> None:
    def stage(moment: datetime | None) -> int | None:
        days = dates.days_until(moment) if moment else 0
        return min((ahead for ahead in settings.PORTAL_REMINDER_DAYS if days <= ahead), default=None)

    outbox.post_many(_letter("lapse_soon", tenant, tenant.lapses_at, stage(tenant.lapses_at)) for tenant in tenants)


def _lapse(tenants: list[Tenant]) -> None:
    now = timezone.now().replace(microsecond=0)
    for tenant in tenants:
        edits.edit(SYSTEM.in_bulk(), tenant, LAPSED, lapsed_at=now, lapses_at=None, token_account="")
    outbox.post_many(_letter("lapsed", tenant, now) for tenant in tenants)


def _letter(template: str, tenant: Tenant, *occasion: object) -> outbox.Letter:
    key = " ".join(map(str, (template, tenant.name, *occasion)))
    return outbox.Letter(key, tenant.email, template, {"tenant": tenant, "days": settings.PORTAL_LAPSE_DAYS})
