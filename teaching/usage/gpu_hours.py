"""Holding people to their GPU hours a week: the warning, and which namespaces have no GPU meanwhile.

Those namespaces' reconciles set their GPU quota to 0, and `core.sync.over_quota` stops the pods. Each review works
everything out afresh from the rows, so the next makes up for one that was missed.
"""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from core import bulk
from core.actor import SYSTEM
from core.audit.models import record
from core.mail import outbox
from core.sync import queue
from core.sync.models import ManagedNamespace
from core.transactions import writing
from teaching.assignments import changes
from teaching.assignments.models import Phase, Team
from teaching.usage import gpus
from tenants import gpu_week
from tenants.enrolment.models import Membership, Role
from tenants.gpu_week import GpuWeek
from tenants.models import Tenant
from workspaces.models import Workspace


class _Withheld(NamedTuple):
    """Columns of a namespace. The defaults are those of one that has its GPUs."""

    no_gpu_until: datetime | None = None
    gpu_stop_at: datetime | None = None
    gpu_hours_cut: bool = False


def review() -> None:
    """It looks first without the lock, since few people's hours move at any one time."""
    if moved := _moved(Tenant.objects.all()):
        with writing():
            _store(_moved(Tenant.objects.filter(pk__in=moved)))
    if _namespaces_to_change():
        with writing():
            _change(_namespaces_to_change())


def _allowances(tenants: QuerySet[Tenant], now: datetime) -> dict[int, tuple[int, tuple[str, ...]]]:
    """The hours of each who has a limit, and the workspaces that give them.

    Whoever has used theirs up keeps the limit for the week. Or leaving and joining again would bring a new notice.
    """
    limiting = Workspace.objects.filter(gpu_hours_per_week__isnull=False, archived_at=None, deleted_at=None)
    hours = {name: given or 0 for name, given in limiting.values_list("name", "gpu_hours_per_week")}
    members = Membership.objects.exclude(role=Role.CANDIDATE).filter(tenant__in=tenants, workspace__in=list(hours))
    found: dict[int, tuple[int, tuple[str, ...]]] = {}
    for pk, name in members.order_by("workspace_id").values_list("tenant", "workspace_id"):
        total, names = found.get(pk, (0, ()))
        found[pk] = (total + hours[str(name)], (*names, str(name)))
    for pk, stored in tenants.filter(gpu_week__left=0).order_by().values_list("pk", "gpu_week"):
        week = GpuWeek.of(stored, now)
        if week and week.allowed and not week.is_cut and hours.keys() & week.workspaces:
            found.setdefault(pk, (week.allowed, week.workspaces))
    return found


def _moved(tenants: QuerySet[Tenant]) -> dict[int, GpuWeek | None]:
    """The weeks that are not as they are stored."""
    now = timezone.now()
    allowed = _allowances(tenants, now)
    uses = gpus.use_of(list(allowed), gpu_week.first_day(now)) if allowed else {}
    rows = tenants.filter(Q(gpu_week__isnull=False) | Q(pk__in=list(allowed))).order_by()
    found: dict[int, GpuWeek | None] = {}
    for pk, stored, exam_until, enforced in rows.values_list("pk", "gpu_week", "exam_until", "personal__enforced"):
        if pk not in allowed:
            found[pk] = None
            continue
        # Where nothing may be stopped, no stop is announced. After an exam the warning begins anew.
        may_stop = ManagedNamespace(enforced=enforced).stops_pods and not (exam_until and now < exam_until)
        old, held = GpuWeek.of(stored, now), uses[pk].held
        if not may_stop:
            old, held = old and replace(old, warned_at=None, stop_at=None), 0
        hours, workspaces = allowed[pk]
        week = gpu_week.following(old, allowed=hours, used=uses[pk].hours, held=held, now=now)
        week = replace(week, workspaces=workspaces)
        if week.stored() != stored:
            found[pk] = week
    return found


def _store(weeks: dict[int, GpuWeek | None]) -> None:
    tenants = list(Tenant.objects.filter(pk__in=weeks).only("name", "email", "gpu_week"))
    for tenant in tenants:
        old, week = tenant.gpu_hours, weeks[tenant.pk]
        tenant.gpu_week = week.stored() if week else None
        if week and week.warned_at and week.warned_at != (old and old.warned_at):
            record(SYSTEM, "GPU hours warning", Tenant.kind, tenant.name, after=tenant.gpu_week)
            key = f"gpu hours {tenant.name} {week.warned_at} {week.allowed}"
            outbox.post(key=key, to=tenant.email, template="gpu_hours", context={"week": week})
    bulk.update(tenants, ["gpu_week"])


def _namespaces_to_change() -> dict[int, _Withheld]:
    """An exam and a shared team keep their GPUs, and so does marking."""
    spent = {
        tenant: _Withheld(week.turns_at, week.stop_at, week.is_cut)
        for tenant in Tenant.objects.filter(gpu_week__left=0).only("personal", "sandbox", "gpu_week")
        if (week := tenant.gpu_hours) and week.is_spent
    }
    wanted = {pk: one for tenant, one in spent.items() for pk in (tenant.personal_id, tenant.sandbox_id)}
    own = Team.objects.filter(student__in=list(spent), assignment__exclusive=False, assignment__internet=True)
    for team in own.select_related("assignment").defer("written", "assignment__starter"):
        if team.phase is Phase.OPEN:
            wanted[team.namespace_id] = spent[Tenant(pk=team.student_id)]
    rows = ManagedNamespace.objects.filter(no_gpu_until__isnull=False)
    present = {pk: _Withheld(*columns) for pk, *columns in rows.values_list("pk", *_Withheld._fields)}
    return {pk: wanted.get(pk, _Withheld()) for pk in wanted | present if wanted.get(pk) != present.get(pk)}


def _change(wanted: dict[int, _Withheld]) -> None:
    rows = list(ManagedNamespace.objects.filter(pk__in=wanted))
    due = [row.pk for row in rows if row.no_gpu_until != wanted[row.pk].no_gpu_until]
    for row in rows:
        row.no_gpu_until, row.gpu_stop_at, row.gpu_hours_cut = wanted[row.pk]
    bulk.update(rows, _Withheld._fields)
    queue.mark_due(Tenant.objects.filter(personal__in=due), bulk=len(due) > changes.FEW)
    queue.mark_due(Team.objects.filter(namespace__in=due), bulk=len(due) > changes.FEW)
