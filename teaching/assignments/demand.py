"""What teams ask of a budget over time. Pure arithmetic.

A team counts from its opening to its deadline, and while staff run its workloads. Its storage counts until it is
deleted, since volumes are kept.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction

from core.kube.manifests import INSTANCES
from core.quota import STORAGE, Quota

Amounts = Mapping[str, Fraction]  # by the key of a ResourceQuota's entry
EVER, NEVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class BudgetDemand:
    """From `start` until just before `end`, so that one assignment can open at the moment another closes."""

    resource: str
    amount: Fraction
    start: datetime
    end: datetime


def amounts(quota: Quota) -> dict[str, Fraction]:
    """`otherResources` can name the usual parts once more. That adds to them, and never hides them."""
    usual = {"cpu": quota.cpu, "memory": quota.memory, INSTANCES: Fraction(quota.instances), STORAGE: quota.disk}
    return {key: usual.get(key, Fraction(0)) + quota.amount(key) for key in {**usual, **quota.other}}


def counted(quota: Quota, budget: Quota, usual_storage: Fraction) -> dict[str, Fraction]:
    """What one team takes. Under a budget without storage, what any namespace of the site gets is free."""
    each = amounts(quota)
    if amounts(budget)[STORAGE]:
        each[STORAGE] = each[STORAGE] or usual_storage
    elif each[STORAGE] <= usual_storage:
        each[STORAGE] = Fraction(0)
    return {resource: amount for resource, amount in each.items() if amount}


def of_teams(
    each: Amounts, teams: int, opens: datetime | None, closes: datetime | None, running_until: datetime | None = None
) -> Iterator[BudgetDemand]:
    start, end = opens or EVER, closes or NEVER
    spans = [(start, end), *([(EVER, min(start, running_until)), (end, running_until)] if running_until else [])]
    for resource, amount in each.items():
        for since, until in [(EVER, NEVER)] if resource == STORAGE else spans:
            if since < until:
                yield BudgetDemand(resource, amount * teams, since, until)


def _levels(now: datetime, *series: Iterable[BudgetDemand]) -> Iterator[tuple[datetime, str, list[Fraction]]]:
    """From `now` on, each moment at which a resource's use changes in any of the series, with its use in each."""
    steps: dict[tuple[datetime, str], list[Fraction]] = defaultdict(lambda: [Fraction(0)] * len(series))
    for index, demands in enumerate(series):
        for demand in demands:
            if demand.end > now:
                steps[max(demand.start, now), demand.resource][index] += demand.amount
                steps[demand.end, demand.resource][index] -= demand.amount
    levels: dict[str, list[Fraction]] = defaultdict(lambda: [Fraction(0)] * len(series))
    for (moment, resource), step in sorted(steps.items()):
        levels[resource] = [level + change for level, change in zip(levels[resource], step, strict=True)]
        yield moment, resource, levels[resource]


def peaks(now: datetime, demands: Iterable[BudgetDemand], beside: Iterable[BudgetDemand] = ()) -> dict[str, Fraction]:
    """The most of each resource that `demands` and `beside` take together, at the times when `demands` take some."""
    found: dict[str, Fraction] = {}
    for _moment, resource, (own, others) in _levels(now, demands, beside):
        if own:
            found[resource] = max(found.get(resource, Fraction(0)), own + others)
    return found


def overdrawn(
    now: datetime, before: Iterable[BudgetDemand], after: Iterable[BudgetDemand], limits: Amounts
) -> dict[str, Fraction]:
    """The resources that a change takes further over their limit at some time, each with the most that it needs."""
    found: dict[str, Fraction] = {}
    for _moment, resource, (old, new) in _levels(now, before, after):
        if new > max(old, limits.get(resource, Fraction(0))):
            found[resource] = max(found.get(resource, new), new)
    return found
