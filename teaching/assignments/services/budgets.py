"""What a workspace's assignments may use at one time. Every change that could take more runs inside `kept`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from django.conf import settings
from django.db.models import Count, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from core import quantity
from core.actor import Actor
from core.audit.models import record
from core.errors import Refused
from core.fields import clean_fields
from core.kube.manifests import INSTANCES, NAMESPACE_LIMITS
from core.quota import STORAGE, Quota, QuotaSpec, clean_quota, keeping
from core.sync import edits, restores
from core.text import printable
from core.transactions import writing
from teaching.assignments import changes as engine
from teaching.assignments import demand
from teaching.assignments.demand import Amounts, BudgetDemand
from teaching.assignments.models import Assignment, AssignmentBudget, Team
from tenants.enrolment.access import active_managers
from tenants.views import usage_bars
from workspaces.models import Workspace

changed = Signal()  # sent inside the transaction, with `workspace`


def default() -> QuotaSpec:
    given = settings.PORTAL_ASSIGNMENT_BUDGET
    return {"cpu": given["cpu"], "memory": given["memory"], "instances": int(quantity.parse(given["instances"]))}


def own(workspace: Workspace) -> QuotaSpec | None:
    return AssignmentBudget.objects.filter(workspace=workspace).values_list("quota", flat=True).first()


def of(workspace: Workspace) -> QuotaSpec:
    return own(workspace) or default()


def examiners(workspace: Workspace) -> list[str]:
    """The names of the managers who may hold exclusive exams."""
    allowed = AssignmentBudget.objects.filter(workspace=workspace).values("examiners")
    return sorted(active_managers(workspace).filter(tenant__in=allowed).values_list("tenant__name", flat=True))


def _each(quota: Mapping[str, Any], budget: Quota) -> Amounts:
    usual = NAMESPACE_LIMITS | settings.PORTAL_NAMESPACE_LIMITS
    return demand.counted(Quota.of(quota), budget, quantity.parse(usual.get(STORAGE, 0)))


def _living(workspace: Workspace) -> QuerySet[Assignment]:
    return Assignment.objects.filter(workspace=workspace, deleted_at=None).only("quota", "opens_at", "closes_at")


def _demands(assignments: QuerySet[Assignment], budget: Quota) -> list[BudgetDemand]:
    found = {one.pk: (one, _each(one.quota, budget)) for one in assignments}
    teams = Team.objects.filter(assignment__in=list(found), deleted_at=None).order_by()
    demands: list[BudgetDemand] = []
    for pk, extension, running, count in teams.values_list("assignment", "closes_at", "marking_until").annotate(
        Count("pk")
    ):
        assignment, each = found[pk]
        demands += demand.of_teams(each, count, assignment.opens_at, extension or assignment.closes_at, running)
    return demands


@dataclass(frozen=True)
class BudgetLine:
    """One resource at the busiest moment."""

    resource: str
    needed: Fraction
    limit: Fraction

    @property
    def fits(self) -> bool:
        return self.needed <= self.limit

    @property
    def label(self) -> str:
        return usage_bars.label(self.resource)

    @property
    def percent(self) -> int:
        return int(100 * self.needed / self.limit) if self.limit else 100 * bool(self.needed)

    @property
    def text(self) -> str:
        needed, limit = (usage_bars.amount(self.resource, one, self.limit) for one in (self.needed, self.limit))
        return _("%(used)s of %(limit)s") % {"used": needed, "limit": limit}


def _lines(needed: Amounts, budget: Quota) -> list[BudgetLine]:
    limits = demand.amounts(budget)
    return [BudgetLine(key, needed[key], limits.get(key, Fraction(0))) for key in {**limits, **needed} if key in needed]


def _listed(lines: list[BudgetLine]) -> str:
    return "; ".join(f"{line.label}: {line.text}" for line in lines if not line.fits)


def refusal(lines: list[BudgetLine], field: str = "") -> Refused:
    message = _(
        "This needs more than the course’s budget for assignments, counting those that overlap in time (%s). "
        "A manager can lower the quota, move the times, or ask the admins for more."
    )
    return Refused(field, message % _listed(lines))


def use(workspace: Workspace, quota: Mapping[str, Any] | None = None) -> list[BudgetLine]:
    """The most that its assignments take from now on, beside its budget or the given one."""
    budget = Quota.of(quota or of(workspace))
    named = {key: Fraction(0) for key, limit in demand.amounts(budget).items() if limit and key != INSTANCES}
    return _lines(named | demand.peaks(timezone.now(), _demands(_living(workspace), budget)), budget)


def fit(draft: Assignment, teams: int) -> list[BudgetLine]:
    """What an assignment, saved or not, would need with this many teams, together with those that overlap it."""
    budget = Quota.of(of(draft.workspace))
    wanted = demand.of_teams(_each(draft.quota, budget), teams, draft.opens_at, draft.closes_at)
    others = _demands(_living(draft.workspace).exclude(pk=draft.pk or 0), budget)
    return _lines(demand.peaks(timezone.now(), wanted, others), budget)


def room(assignment: Assignment, wanted: int) -> int:
    """How many of this many further teams fit."""
    budget = Quota.of(of(assignment.workspace))
    each = _each(assignment.quota, budget)
    one = demand.of_teams(each, 1, assignment.opens_at, assignment.closes_at)
    lines = _lines(demand.peaks(timezone.now(), one, _demands(_living(assignment.workspace), budget)), budget)
    return max(0, min([wanted, *(1 + (line.limit - line.needed) // each[line.resource] for line in lines)]))


@contextmanager
def kept(workspace: Workspace, field: str = "") -> Iterator[None]:
    """Undo and refuse the changes of this block if they overdraw the budget. One that takes no more always passes."""
    with writing():
        budget = Quota.of(of(workspace))
        before = _demands(_living(workspace), budget)
        yield
        after = _demands(_living(workspace), budget)
        if over := demand.overdrawn(timezone.now(), before, after, demand.amounts(budget)):
            raise refusal(_lines(over, budget), field)


def _clean_examiners(workspace: Workspace, names: object) -> dict[str, int]:
    if not isinstance(names, list):
        raise Refused("examiners", _("This must be a list of names."))
    managers = dict(active_managers(workspace).values_list("tenant__name", "tenant_id"))
    for name in names:
        if not isinstance(name, str) or name not in managers:
            raise Refused("examiners", _("`%s` is not a manager of this workspace.") % printable(name))
    return {name: managers[name] for name in sorted(names)}


@writing()
def change(*, actor: Actor, workspace: Workspace, changes: Mapping[str, Any]) -> None:
    """Set `quota` (None is the site's default) or `examiners`. It cannot go below what the assignments have."""
    actor.require_admin()
    edits.refresh(workspace)
    before = {"budget": own(workspace), "examiners": examiners(workspace)}
    cleaners = {
        "quota": lambda value: None if value is None else clean_quota(keeping(own(workspace), value), min_instances=0),
        "examiners": lambda value: _clean_examiners(workspace, value),
    }
    given = clean_fields(cleaners, changes)
    after: dict[str, Any] = {
        "budget": given.get("quota", before["budget"]),
        "examiners": [*given.get("examiners", examiners(workspace))],
    }
    if after == before:
        return
    if after["budget"] != before["budget"] and (short := _listed(use(workspace, after["budget"] or default()))):
        message = _("The course’s assignments already take more than this (%s). Shrink or delete them first.")
        raise Refused("quota", message % short)
    budget = AssignmentBudget.objects.update_or_create(workspace=workspace, defaults={"quota": after["budget"]})[0]
    if "examiners" in given:
        budget.examiners.set(given["examiners"].values())
    record(
        actor, "set assignment budget", "budget", workspace.name, workspace=workspace.name, before=before, after=after
    )
    restores.note_revocation()
    for assignment in workspace.assignments.all():
        engine.assignment_changed(assignment)
    changed.send(Workspace, workspace=workspace)
