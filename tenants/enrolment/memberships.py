"""The one place where memberships change, for one person or for thousands. It checks nothing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from core import bulk
from core.actor import Actor
from core.audit.models import record_many
from core.sync import queue
from core.text import printable
from tenants.enrolment.models import STAFF_ROLES, Membership, Profile, Role, ShownRole
from tenants.models import Tenant
from workspaces.models import Workspace

FEW = 5  # changes to more people than this wait behind everyone's own edits
UNNAMED = Profile()

# Sent inside the transaction, also when only an assistant's mark has changed. It has `actor`, `workspace_name`, and:
#   moves       each old entry with its new role or None
#   demoted     the old entries of those who lose a manager's or an assistant's rights
#   tenant_ids  everyone whose place has changed, newcomers too
roles_changed = Signal()


@dataclass(frozen=True, slots=True)
class MembershipChange:
    """`role` is a `ShownRole`, and None removes. An assistant who is given `user` stays one, unless `unmark` is set.

    The other fields count only for someone new, and are explained on `Membership`.
    """

    tenant: Tenant
    role: str | None
    given: Profile = UNNAMED
    introduced: bool = True
    welcome_from: str = ""
    unmark: bool = False
    synced_role: str = ""
    synced_place: bool = False

    def alters(self, present: str | None) -> bool:
        return self.role != present and (self.unmark or (present, self.role) != (ShownRole.ASSISTANT, Role.USER))


def store_many(actor: Actor, workspace_name: str, changes: Iterable[MembershipChange], note: str = "") -> int:
    """Store, audit, ask for each tenant's reconcile and send `roles_changed`. Returns how many roles changed."""
    wanted = {change.tenant.pk: change for change in changes}
    entries = Membership.objects.filter(workspace_id=workspace_name)
    rows = {row.tenant_id: row for row in entries.filter(tenant_id__in=wanted)}
    before = {pk: rows[pk].shown_role.value if pk in rows else None for pk in wanted}
    wanted = {pk: change for pk, change in wanted.items() if change.alters(before[pk])}
    if not wanted:
        return 0
    actor = actor.in_bulk() if len(wanted) > FEW else actor

    by_role: dict[str | None, list[int]] = defaultdict(list)
    for pk in wanted.keys() & rows.keys():
        by_role[wanted[pk].role].append(pk)
    for role, tenants in by_role.items():
        if role is None:
            entries.filter(tenant_id__in=tenants).delete()
        else:
            entries.filter(tenant_id__in=tenants).update(**_role_columns(role))
    if new := [change for pk, change in wanted.items() if pk not in rows]:
        bulk.insert(Membership, [_columns(change) for change in new], workspace_id=workspace_name)
        if any(change.welcome_from for change in new):
            wake_worker()

    actions = {pk: _action(before[pk], change.role) for pk, change in wanted.items()}
    audited = [
        {"name": one.tenant.name, "action": actions[pk], "before": {"role": before[pk]}, "after": {"role": one.role}}
        for pk, one in wanted.items()
    ]
    record_many(actor, Tenant.kind, audited, workspace=workspace_name, note=note)
    queue.mark_due(Tenant.objects.filter(pk__in=wanted), bulk=actor.bulk)
    moves, demoted = [], []
    for pk in wanted.keys() & rows.keys():
        rows[pk].tenant = wanted[pk].tenant
        role = wanted[pk].role
        moves.append((rows[pk], Role.USER if role == ShownRole.ASSISTANT else role))
        if before[pk] in STAFF_ROLES and role != Role.MANAGER:
            demoted.append(rows[pk])
    roles_changed.send(
        Membership, actor=actor, workspace_name=workspace_name, moves=moves, demoted=demoted, tenant_ids=list(wanted)
    )
    return len(wanted)


def store_role(actor: Actor, workspace_name: str, tenants: Iterable[Tenant], role: str | None, note: str = "") -> None:
    store_many(actor, workspace_name, [MembershipChange(tenant, role, unmark=True) for tenant in tenants], note)


def named_workspaces(specs: Iterable[object]) -> QuerySet[Workspace]:
    """Those in the `workspaces` of these tenants' specs, which have not been checked yet."""
    lists = (spec.get("workspaces") for spec in specs if isinstance(spec, Mapping))
    entries = (entry for listed in lists if isinstance(listed, list) for entry in listed if isinstance(entry, Mapping))
    names = {name for entry in entries if isinstance(name := entry.get("name"), str)}
    return Workspace.objects.filter(name__in=set(map(printable, names)))


def _action(before: str | None, after: str | None) -> str:
    return "remove member" if after is None else "add member" if before is None else "change role"


def _role_columns(role: str | None) -> dict[str, object]:
    return {"role": Role.USER if role == ShownRole.ASSISTANT else role, "assistant": role == ShownRole.ASSISTANT}


def _columns(change: MembershipChange) -> dict[str, object]:
    return {
        "tenant_id": change.tenant.pk,
        **_role_columns(change.role),
        "introduced": change.introduced,
        "given_first_name": change.given.first_name,
        "given_last_name": change.given.last_name,
        "given_email": change.given.email,
        "welcome_from": change.welcome_from,
        "synced_role": change.synced_role,
        "synced_place": change.synced_place,
    }


def wake_worker() -> None:
    """Have invitations looked up and newcomers told, once the transaction is committed."""
    transaction.on_commit(lambda: queue.send("tenants.enrolment.tasks.settle_invitations"))
