"""What goes into digests: what waits for someone's answer, and what someone is about to lose.

Reminders count calendar days, so all that ends on one day becomes news in the same instant and shares a mail.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from core import dates, losses
from core.mail import digests, outbox
from core.mail.digests import DigestItem
from core.sync.models import ManagedNamespace
from teaching.requests.models import Request, RequestState
from tenants.enrolment.models import Membership, Role
from tenants.models import Account, Tenant
from workspaces.models import AutoEnroll, Workspace

STILL_NEWS = timedelta(days=3)


def coming() -> list[DigestItem]:
    """Soonest first."""
    return sorted((*_deletions(), *_course_ends(), *_override_ends()), key=lambda item: item.context["at"])


def archived() -> Iterator[DigestItem]:
    """Workspaces that were just archived, at their end or by hand. One that is restored in time is never mailed."""
    ended = Workspace.objects.filter(archived_at__gt=timezone.now() - STILL_NEWS, deleted_at=None)
    members = member_addresses(ended, (Role.MANAGER, Role.USER))
    for workspace in ended:
        yield from _archiving(workspace, workspace.archived_at, members[workspace.name])


def retract_archiving(workspace: Workspace, archived_at: datetime) -> list[str]:
    """Returns the address of each member who knows of that archiving, and so should hear that it is undone."""
    members = member_addresses(Workspace.objects.filter(pk=workspace.pk), (Role.MANAGER, Role.USER))
    items = _archiving(workspace, archived_at, members[workspace.name])
    told = digests.retract("archived", items)
    return [item.to for item in (told if archived_at > timezone.now() - STILL_NEWS else items)]


def retract_deletion(row: Tenant | Workspace, purge_after: datetime) -> set[str]:
    """Returns the addresses that were told of that date, in any of its reminders."""
    if isinstance(row, Tenant):
        what, addresses = "account", [row.email]
    else:
        managers = member_addresses(Workspace.objects.filter(pk=row.pk))[row.name]
        what, addresses = "workspace", [address for address, _role in managers]
    keys = [_key(what, row.name, purge_after, reminder) for reminder in (None, *settings.PORTAL_REMINDER_DAYS)]
    items = [DigestItem(address, key, {}) for address in addresses for key in keys]
    return {item.to for item in digests.retract("coming_up", items)}


def _archiving(workspace: Workspace, at: datetime, members: list[tuple[str, str]]) -> list[DigestItem]:
    key = f"{workspace.name} {dates.day_of(at)}"
    return [
        DigestItem(address, key, {"workspace": workspace, "manages": role == Role.MANAGER}) for address, role in members
    ]


def _key(what: str, name: str, at: datetime, reminder: int | None) -> str:
    return f"{what} {name} {dates.day_of(at)} {reminder}"


def _item(to: str, what: str, name: str, at: datetime, **context: Any) -> DigestItem:
    days = dates.days_until(at)
    reminder = min((ahead for ahead in settings.PORTAL_REMINDER_DAYS if days <= ahead), default=None)
    return DigestItem(
        to,
        _key(what, name, at, reminder),
        {"what": what, "at": at, **context},
        urgent=at - timezone.now() < 2 * digests.gathering_time(),
    )


def _soon(field: str) -> Q:
    ahead = max(settings.PORTAL_REMINDER_DAYS, default=-1)
    last = dates.end_of(timezone.localdate() + timedelta(days=ahead))
    return Q(**{f"{field}__gt": timezone.now(), f"{field}__lte": last})


def _deletions() -> Iterator[DigestItem]:
    """These are announced as soon as they are decided, however long the grace period."""
    now = timezone.now()
    for tenant in Tenant.objects.filter(purge_after__gt=now).select_related("personal", "sandbox"):
        yield _item(tenant.email, "account", tenant.name, tenant.purge_after, tenant=tenant)

    locked = Tenant.objects.filter(sandbox__purge_after__gt=now, create_sandbox=False, deleted_at=None)
    for tenant in locked.select_related("sandbox"):
        sandbox = tenant.sandbox
        if sandbox.state in (ManagedNamespace.State.READY, ManagedNamespace.State.FROZEN) and not sandbox.discarded:
            yield _item(tenant.email, "sandbox", tenant.name, sandbox.purge_after, tenant=tenant)

    deleted = Workspace.objects.filter(purge_after__gt=now)
    managers = member_addresses(deleted)
    for workspace in deleted.select_related("namespace"):
        for address, _role in managers[workspace.name]:
            yield _item(address, "workspace", workspace.name, workspace.purge_after, workspace=workspace)


def _course_ends() -> Iterator[DigestItem]:
    ending = Workspace.objects.filter(_soon("ends_at"), archived_at=None, deleted_at=None)
    members = member_addresses(ending, (Role.MANAGER, Role.USER))
    for workspace in ending:
        shared = {"workspace": workspace, "lost": outbox.worded(_losses, workspace.name)}
        for address, role in members[workspace.name]:
            yield _item(address, "course", workspace.name, workspace.ends_at, **shared, manages=role == Role.MANAGER)


def _losses(workspace_name: str) -> str:
    return " ".join(losses.of(workspace=workspace_name, later=True))


def _override_ends() -> Iterator[DigestItem]:
    for tenant in Tenant.objects.filter(_soon("quota_expires_at"), deleted_at=None, suspended_at=None):
        if tenant.quota and not tenant.file_owns("quota"):
            yield _item(tenant.email, "override", tenant.name, tenant.quota_expires_at, tenant=tenant)


def join_requests() -> Iterator[DigestItem]:
    asked = Workspace.objects.filter(auto_enroll=AutoEnroll.WITH_APPROVAL, archived_at=None, deleted_at=None)
    managers = member_addresses(asked)
    candidates = Membership.objects.filter(
        workspace_id__in=asked.values("name"), role=Role.CANDIDATE, tenant__deleted_at=None
    )
    for candidate in candidates.select_related("tenant", "workspace").order_by("workspace_id", "since"):
        context = {"workspace": candidate.workspace, "person": str(candidate.profile())}
        for address, _role in managers[str(candidate.workspace_id)]:
            yield DigestItem(address, f"{candidate.workspace_id} {candidate.tenant.name} {candidate.since}", context)


def requests() -> Iterator[DigestItem]:
    admins = admin_addresses()
    for request in Request.objects.filter(state=RequestState.OPEN).select_related("tenant").order_by("id"):
        for address in admins:
            yield DigestItem(address, f"{request.pk} {request.created_at}", {"asked": request})


def admin_addresses() -> list[str]:
    """The admins' addresses."""
    subs = Account.objects.filter(is_admin=True, enabled=True).values("sub")
    signed_in = Tenant.objects.filter(sub__in=subs, deleted_at=None, suspended_at=None)
    return settings.PORTAL_ADMIN_EMAILS or list(signed_in.values_list("email", flat=True))


def member_addresses(
    workspaces: QuerySet[Workspace], roles: Collection[str] = (Role.MANAGER,)
) -> dict[str, list[tuple[str, str]]]:
    """The address and role of each person who can still act, by workspace name."""
    memberships = Membership.objects.filter(
        workspace_id__in=workspaces.values("name"), role__in=roles, tenant__deleted_at=None, tenant__suspended_at=None
    )
    found = defaultdict(list)
    for name, address, role in memberships.values_list("workspace_id", "tenant__email", "role"):
        found[str(name)].append((address, role))
    return found
