"""Sums over a period. Each reads whole months from the monthly tables, and only the days left over from the daily."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from teaching.assignments.models import Team
from teaching.usage import models
from teaching.usage.access import UsageScope
from teaching.usage.attribution import seats
from teaching.usage.models import PERSONAL, WHOLE_SITE, GpuPod, PurgedWorkspace
from teaching.usage.periods import DAY, Period, hours_of
from teaching.usage.timeline import start_of, within
from teaching.usage.totals import COLUMNS, STANDARD
from tenants.models import Tenant
from workspaces.models import Workspace

Amounts = dict[str, float]  # hours of `cpu`, `memory`, `disk` and other resources


@dataclass
class UsageRow:
    name: str
    kind: str
    title: str = ""
    amounts: Amounts = field(default_factory=dict)
    gap_hours: float = 0
    hours: float = 0  # of a week, those that are in the period and have passed

    @property
    def is_unknown(self) -> bool:
        return not self.amounts and self.gap_hours > 0 and self.gap_hours >= self.hours


def _sums(key: str, *tables: QuerySet[Any]) -> dict[Any, Amounts]:
    sums: dict[Any, Amounts] = defaultdict(lambda: defaultdict(float))
    for rows in tables:
        for group, resource, *values in rows.values_list(key, "resource").annotate(*(Sum(one) for one in COLUMNS)):
            for name, value in [(resource, values[-1])] if resource else zip(STANDARD, values, strict=False):
                sums[group][name] += value
    return {group: dict(amounts) for group, amounts in sums.items()}


def _of_people(period: Period, which: Q) -> list[QuerySet[Any]]:
    months, days = models.TenantMonth.objects.filter(which), models.TenantDay.objects.filter(which)
    return [months.filter(day__in=period.months), days.filter(day__in=period.other_days)]


def by_workspace(scope: UsageScope, period: Period) -> list[UsageRow]:
    """By name. Where the scope does not have a whole workspace, its row has the person's own hours."""
    whole = ~Q(workspace_id=WHOLE_SITE) if scope.everything else Q(workspace_id__in=scope.workspaces)
    sums = _sums(
        "workspace_id",
        models.WorkspaceMonth.objects.filter(whole, day__in=period.months),
        models.WorkspaceDay.objects.filter(whole, day__in=period.other_days),
        *(_of_people(period, Q(tenant=scope.tenant) & ~Q(workspace_id__in=scope.workspaces)) if scope.tenant else ()),
    )
    there = Workspace.objects.filter(pk__in=sums).values_list("pk", "name", "pretty_name")
    rows = {name: UsageRow(name, "workspace", title, sums[pk]) for pk, name, title in there}
    if PERSONAL in sums:
        name = "(personal)" if "personal" in rows else "personal"
        rows[name] = UsageRow(name, "personal", _("Personal use"), sums[PERSONAL])
    purged = list(PurgedWorkspace.objects.filter(pk__in=sums).order_by("-pk"))
    taken = set(Workspace.objects.filter(name__in=[one.name for one in purged]).values_list("name", flat=True))
    for one in purged:
        name = f"{one.name} (purged, {one.pk})" if one.name in taken or one.name in rows else one.name
        rows[name] = UsageRow(name, "purged", one.pretty_name, sums[one.pk])
    return [rows[name] for name in sorted(rows)]


def people(scope: UsageScope, period: Period) -> QuerySet[Tenant]:
    """Those who have hours in it, by name."""
    if scope.everything:  # most are found in the smaller table, and a range is quicker to look up than a list
        tables = ((models.TenantMonth, period.months), (models.TenantDay, period.days))
        found = [
            Q(Exists(table.objects.filter(tenant=OuterRef("pk"), day__range=(days[0], days[-1]))))
            for table, days in tables
            if days
        ]
    else:
        found = [Q(pk__in=rows.values("tenant")) for rows in _of_people(period, scope.condition)]
    return Tenant.objects.filter(Q(*found, _connector=Q.OR) if found else Q(pk=0)).order_by("name")


def count(found: QuerySet[Tenant], scope: UsageScope, period: Period) -> int:
    """Of `people`. One month's rows have most of a site's, and only the others are then looked up one by one."""
    if not scope.everything or not period.months:
        return found.count()
    lately = models.TenantMonth.objects.filter(day=period.months[-1]).values("tenant").distinct()
    return lately.count() + found.exclude(pk__in=lately).count()


def by_tenant(scope: UsageScope, period: Period, tenants: QuerySet[Tenant] | None = None) -> list[UsageRow]:
    """For a page of `people`, in its order. Without one, for all of them."""
    page = None if tenants is None else list(tenants.values_list("pk", "name"))
    some = Q() if page is None else Q(tenant__in=[pk for pk, _name in page])
    sums = _sums("tenant", *_of_people(period, scope.condition & some))
    if page is None:
        named = Tenant.objects.all() if scope.everything else Tenant.objects.filter(pk__in=sums)
        page = list(named.values_list("pk", "name"))
    return [UsageRow(name, "tenant", "", sums[pk]) for pk, name in page if pk in sums]


def by_week(scope: UsageScope, period: Period) -> list[UsageRow]:
    """Each week on record, named by its Monday. The scope is the site, workspaces or a person, and no mixture."""
    if not period.days:
        return []
    first, last = period.days[0], period.days[-1]
    rows: QuerySet[Any] = models.WorkspaceDay.objects.filter(workspace_id__in=scope.workspaces or [WHOLE_SITE])
    if not scope.everything and not scope.workspaces:
        rows = models.TenantDay.objects.filter(tenant=scope.tenant)
    sums = _sums("day", rows.filter(day__range=(first, last)))
    weeks: dict[date, list[date]] = defaultdict(list)
    for day in period.days:
        weeks[day - timedelta(days=day.weekday())].append(day)
    found = []
    for monday, days in weeks.items():
        since, until = start_of(days[0]), min(start_of(days[-1] + DAY), period.now)
        amounts, missed = total(sums.get(day, {}) for day in days), hours_of(within(period.gaps, since, until))
        found.append(UsageRow(monday.isoformat(), "week", "", amounts, missed, hours_of([(since, until)])))
    return found


def total(parts: Iterable[Amounts]) -> Amounts:
    sums: Amounts = {}
    for amounts in parts:
        for name, value in amounts.items():
            sums[name] = sums.get(name, 0) + value
    return sums


def resources(rows: Iterable[UsageRow]) -> list[str]:
    return [*STANDARD, *sorted({name for row in rows for name in row.amounts} - {*STANDARD})]


def gpu_pods(scope: UsageScope) -> QuerySet[GpuPod]:
    """Those that hold a GPU, the longest first. A person sees a team's while they are in it, once it has opened."""
    seen = Q() if scope.everything else Q(workspace_id__in=scope.workspaces)
    if scope.tenant:
        own = (
            seats().filter(tenant=scope.tenant, team__deleted_at=None).exclude(assignment__opens_at__gt=timezone.now())
        )
        seen |= Q(namespace__in=own.values("team__namespace"))
        seen |= Q(tenant=scope.tenant) & ~Q(namespace__owner_kind=Team.kind)
    return GpuPod.objects.filter(seen).select_related("tenant", "namespace").order_by("since", "pk")
