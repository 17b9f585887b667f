"""GPUs, other extended resources and storage: what is promised and in use, against what the nodes have.

They stand apart from `Load`, since only some nodes have them, and those often carry a taint that keeps other pods off.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from django.conf import settings
from django.db.models import Q
from django.utils.translation import gettext as _

from addons.capacity import planner
from addons.capacity.load import Load
from addons.capacity.models import Node
from core import quantity
from core.permissions import EVERY, Permissions
from core.quota import STORAGE, Quota, is_extended, resource_name
from core.sync.models import ManagedNamespace
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant
from tenants.quota import Breakdown, caps
from workspaces.models import Workspace


@dataclass(frozen=True)
class ResourceBalance:
    """In whole units, or in bytes."""

    resource: str
    promised: int
    used: int
    allocatable: int | None  # None for storage, which nodes do not tell
    others: int = 0  # requested by pods outside the portal's namespaces


def hosts(nodes: list[Node], resource: str, tolerated: Collection[str]) -> list[Node]:
    """The nodes that have a resource and take a pod that asks for it. Such a pod may tolerate the resource's taint."""
    return [
        node
        for node in nodes
        if resource in (node.extended or {})
        and node.taints is not None
        and (EVERY in tolerated or set(node.taints) <= {resource, *tolerated})
    ]


def _amounts(limits: Mapping[str, str]) -> Counter[str]:
    """Of a ResourceQuota's limits or usage."""
    named = ((resource_name(key), text) for key, text in limits.items())
    return Counter({name: int(quantity.parse(text)) for name, text in named if name == STORAGE or is_extended(name)})


def _used(namespaces: Q) -> Counter[str]:
    found = ManagedNamespace.objects.filter(namespaces).values_list("used", flat=True)
    return sum(map(_amounts, found), Counter())


def _promised(workspaces: list[Workspace]) -> Counter[str]:
    """Storage counts where a quota names it. The default that others have is a ceiling, and nobody's promise."""
    shares, limit = {workspace.name: Quota.of(workspace.quota) for workspace in workspaces}, caps()
    giving = [name for name, share in shares.items() if share.disk or share.other]
    places = Membership.objects.filter(workspace_id__in=giving).exclude(role=Role.CANDIDATE)
    entries: dict[int, dict[str, Quota]] = defaultdict(dict)
    for tenant, name in places.values_list("tenant_id", "workspace_id"):
        entries[tenant][str(name)] = shares[str(name)]
    active = Tenant.objects.filter(deleted_at=None, suspended_at=None).order_by()
    total, sandboxes = Counter[str](), 0
    for pk, override, own, has_sandbox in active.values_list("pk", "quota", "extra_quota", "create_sandbox"):
        sandboxes += has_sandbox
        if pk in entries or override or own:
            personal = Quota.of(own) if own else Quota()
            total += _amounts(Breakdown(entries[pk], limit, override and Quota.of(override), personal).granted.hard())
    total += Counter({name: amount * sandboxes for name, amount in _amounts(settings.PORTAL_SANDBOX_QUOTA).items()})
    for workspace in workspaces:  # its managers' own, and its pools' budget
        total += Counter(
            {name: amount for name, amount in _amounts(workspace.namespace.hard).items() if name != STORAGE}
        )
    return total


def balances(nodes: list[Node]) -> list[ResourceBalance]:
    """One for each resource that is promised, in use or on a node. Storage comes last."""
    workspaces = list(Workspace.objects.filter(deleted_at=None, archived_at=None).select_related("namespace"))
    tolerated = Permissions.union(Permissions.of(workspace.permissions) for workspace in workspaces).tolerations
    promised, used, found = _promised(workspaces), _used(Q()), []
    for name in sorted({*promised, *used, *(name for node in nodes for name in node.extended or ())} - {STORAGE}):
        amounts = [_on(node, name) for node in hosts(nodes, name, tolerated)]
        allocatable, others = (sum(pair[side] for pair in amounts) for side in (0, 1))
        found.append(ResourceBalance(name, promised[name], used[name], allocatable, others))
    if promised[STORAGE] or used[STORAGE]:
        found.append(ResourceBalance(STORAGE, promised[STORAGE], used[STORAGE], None))
    return found


def _on(node: Node, resource: str) -> tuple[int, int]:
    allocatable, others = (node.extended or {})[resource]
    return allocatable, others


def needs(workspace: Workspace) -> dict[str, int]:
    """The GPUs and the like that each member gets."""
    other = Quota.of(workspace.quota).other
    return {name: math.ceil(amount) for name, amount in other.items() if amount and is_extended(name)}


def check_fit(
    *, students: int, seat: Load, wanted: Mapping[str, int], taken: Load, nodes: list[Node], workspace: Workspace
) -> planner.Fit:
    """Does a lab fit on the nodes that have all that is `wanted`? The rest of the portal fills the others first."""
    tolerated, able = Permissions.of(workspace.permissions).tolerations.union(wanted), nodes
    for name in wanted:
        able = hosts(able, name, tolerated)
    elsewhere = Load.total(node.room for node in nodes if node not in able and not node.obstacle)
    # Others cannot spill on to a node whose taint they do not tolerate.
    spilled = (taken - elsewhere).combine(Load.total(node.room for node in able if not node.obstacle), min)
    verdict = planner.check_fit(
        students=students, seat=seat, rooms=[node.room for node in able], taken=spilled, node=None
    )
    members = Membership.objects.filter(workspace_id=workspace.name).exclude(role=Role.CANDIDATE)
    used = _used(~Q(pk__in=members.values("tenant__personal_id")) & ~Q(pk=workspace.namespace_id))
    for name, each in wanted.items():
        free = [max(allocatable - others, 0) for allocatable, others in (_on(node, name) for node in able)]
        left = max(sum(free) - used[name], 0)
        seats = min(sum(amount // each for amount in free), left // each)
        verdict = replace(verdict, other=(*verdict.other, (name, each * students, left)))
        if seats <= verdict.seats:
            verdict = replace(verdict, seats=seats, limit=name)
    if not able:
        names = ", ".join(f"`{name}`" for name in wanted)
        verdict = replace(verdict, problems=(_("No node that this workspace may use has %s.") % names,))
    return verdict
