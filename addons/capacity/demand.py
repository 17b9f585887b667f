"""What was promised, what is in use and what is booked, from the database in a fixed number of queries.

A person has one namespace for all their courses. Its quota and its usage count once in the total, and are shared out
among their workspaces in proportion to what each gives, so the rows add up to the total.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import mul
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from addons import hooks
from addons.capacity.load import Load
from tenants import quota
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant
from workspaces.models import Workspace


@dataclass
class DemandRow:
    """A workspace, or with an empty `name` something that belongs to none."""

    name: str
    label: str
    people: int = 0
    promised: Load = field(default_factory=Load)
    used: Load = field(default_factory=Load)
    booked: Load = field(default_factory=Load)  # at its highest


@dataclass(frozen=True)
class Demand:
    rows: list[DemandRow]
    promised: Load
    used: Load
    booked: Load  # the most that is booked at one moment
    to_come: Load  # the most of that which is not running already

    @property
    def needed(self) -> Load:
        return self.used + self.to_come


def _requests(resources: dict[str, Any], pods: int | None = None) -> Load:
    """Requests, not limits, are what takes room on a node."""
    return Load.parse(resources.get("requests.cpu"), resources.get("requests.memory"), pods or resources.get("pods"))


def _each(booking: hooks.Booking) -> Load:
    return Load(float(booking.cpu * 1000), float(booking.memory), 1)


def peak(bookings: Iterable[hooks.Booking], start: datetime, end: datetime, running: dict[str, Load]) -> Load:
    """The most that is booked at any one moment of this time, beyond what each workspace is `running` already."""
    events = []
    for booking in bookings:
        begins, ends = max(booking.starts_at or start, start), min(booking.ends_at or end, end)
        if begins < ends:
            load = _each(booking) * booking.pods
            events += [(begins, 1, booking.workspace, load), (ends, -1, booking.workspace, load)]
    held: dict[str, Load] = defaultdict(Load)
    now = most = Load()
    for _moment, sign, workspace, load in sorted(events, key=lambda event: event[:2]):
        covered = running.get(workspace, Load())
        now -= held[workspace] - covered
        held[workspace] += load * sign
        now += held[workspace] - covered
        most = most.combine(now, max)
    return most


def gather(start: datetime, end: datetime, *, without: str = "") -> Demand:
    """Usage is today's; bookings are those between `start` and `end`. The totals leave out the workspace `without`."""
    every = [booking for booking in hooks.booked() if not booking.ends_at or booking.ends_at > start]
    bookings = defaultdict(list)
    for booking in every:
        bookings[booking.workspace].append(booking)
    rows, shares, running = {}, {}, {}
    for workspace in Workspace.objects.select_related("namespace"):
        name = workspace.name
        running[name] = _requests(workspace.namespace.used)
        booked = peak(bookings[name], start, end, {})
        rows[name] = DemandRow(name, workspace.pretty_name, used=running[name], booked=booked)
        if workspace.active:
            shares[name] = Load.of_quota(workspace.quota)
            own = _requests(workspace.namespace.hard or settings.PORTAL_WORKSPACE_QUOTA, pods=1)
            pools = [replace(booking, pods=booking.most_pods) for booking in bookings[name]]
            rows[name].promised = own.combine(peak(pools, start, end, {}), max)
    found = [*rows.values(), *_add_people(rows, shares)]
    counted = [row for row in found if not without or row.name != without]
    every = [booking for booking in every if booking.workspace != without]
    return Demand(
        rows=[row for row in found if row.name in shares or row.promised or row.used or row.booked],
        promised=Load.total(row.promised for row in counted).rounded(),
        used=Load.total(row.used for row in counted).rounded(),
        booked=peak(every, start, end, {}),
        to_come=peak(every, start, end, running),
    )


def _add_people(rows: dict[str, DemandRow], shares: dict[str, Load]) -> list[DemandRow]:
    """Add each person to the rows of their workspaces, and return the rows for what belongs to none."""
    entries: dict[int, list[str]] = defaultdict(list)
    memberships = Membership.objects.exclude(role=Role.CANDIDATE).order_by("workspace_id")
    for tenant, workspace in memberships.values_list("tenant_id", "workspace_id"):
        if str(workspace) in shares:
            entries[tenant].append(str(workspace))
    personal, sandboxes, rest = (
        DemandRow("", _("Personal quotas")),
        DemandRow("", _("Sandboxes")),
        DemandRow("", _("In no workspace")),
    )
    alike: dict[tuple[str, ...], DemandRow] = defaultdict(lambda: DemandRow("", ""))
    columns = ("pk", "deleted_at", "suspended_at", "quota", "create_sandbox", "personal__used", "sandbox__used")
    for pk, deleted, suspended, override, has_sandbox, used, played in Tenant.objects.order_by().values_list(*columns):
        active = not deleted and not suspended
        row = personal if active and override else alike[tuple(entries[pk])] if active and entries[pk] else rest
        row.people += 1
        row.used += _requests(used)
        if row is personal:
            row.promised += Load.of_quota(override)
        sandboxes.people += active and has_sandbox
        if played:
            sandboxes.used += _requests(played)
    sandboxes.promised = _requests(settings.PORTAL_SANDBOX_QUOTA, pods=1) * sandboxes.people
    caps = Load.of_quota(quota.caps().spec())
    for names, group in alike.items():
        whole = Load.total(shares[name] for name in names)
        promised = whole.combine(caps, lambda amount, cap: min(amount, cap or amount)) * group.people
        for name in names:
            part = shares[name].combine(whole, lambda one, every: one / every if every else 1 / len(names))  # noqa: B023
            rows[name].people += group.people
            rows[name].promised += promised.combine(part, mul)
            rows[name].used += group.used.combine(part, mul)
    return [personal, sandboxes, rest]
