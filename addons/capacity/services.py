"""The questions that an admin can ask. Values come under the API's names, and None means the default."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from addons.capacity import demand, other_resources, planner
from addons.capacity.crossplane import nodepool
from addons.capacity.crossplane.shapes import at, misfits
from addons.capacity.demand import Demand
from addons.capacity.labs import Lab
from addons.capacity.load import Load
from addons.capacity.models import NodePool
from addons.capacity.supply import Supply, typical
from core.actor import Actor
from core.errors import Refused
from core.quota import clean_quota
from core.text import clean_time, printable
from workspaces.models import Workspace

DAYS = 14  # how far ahead bookings count
LAB_HOURS = 2
NODE_PODS = 110  # the kubelet's default
LIMITS = {"students": 100_000, "hours": 24 * 31, "pods": 10_000, "concurrency": 100, "cap": 5000}


def _given(question: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in question.items() if value not in (None, "")}
    for name in LIMITS.keys() & given.keys():
        for refusal in misfits(range(1, LIMITS[name] + 1), given[name], name):
            raise refusal
    return given


def _size(given: Mapping[str, Any], usual: Load, missing: str) -> Load:
    """The `cpu`, `memory` and `pods` that were given, and else the usual ones."""
    for part in ("cpu", "memory"):
        if part not in given and not (usual.cpu or usual.memory):
            raise Refused(part, missing)
    try:
        clean_quota({"cpu": given.get("cpu", 0), "memory": given.get("memory", 0), "instances": 0}, min_instances=0)
    except Refused as refusal:
        raise Refused(refusal.field.removeprefix("quota."), refusal.message) from None
    typed = Load.parse(*(str(given.get(part, 0)).strip() for part in ("cpu", "memory", "pods")))
    for part in ("cpu", "memory"):
        if part in given and not typed[part]:
            raise Refused(part, _("This must be more than 0."))
    return typed.combine(usual, lambda mine, theirs: mine or theirs)


@dataclass(frozen=True)
class Report:
    demand: Demand
    supply: Supply
    until: datetime

    @cached_property
    def other(self) -> list[other_resources.ResourceBalance]:
        return other_resources.balances(self.supply.nodes)


def report(*, actor: Actor) -> Report:
    actor.require_sees_all()
    now = timezone.now()
    until = now + timedelta(days=DAYS)
    return Report(demand.gather(now, until), Supply.read(), until)


def lab_fits(*, actor: Actor, question: Mapping[str, Any]) -> planner.Fit:
    """What the lab's own workspace uses and has booked is the lab itself, so that is not counted against it."""
    actor.require_sees_all()
    given, usual, workspace = _given(question), Load(pods=1), None
    if "students" not in given:
        raise Refused("students", _("This is required."))
    if name := given.get("workspace", ""):
        workspace = Workspace.objects.filter(name=name, deleted_at=None).first()
        if not workspace:
            raise Refused("workspace", _("There is no workspace `%s`.") % printable(name))
        usual = Load.of_quota(workspace.quota).combine(usual, max)
    seat = _size(given, usual, _("Say what one student needs, or choose a workspace that gives a quota."))
    start = clean_time("startsAt", given.get("startsAt")) or timezone.now()
    end = start + timedelta(hours=given.get("hours", LAB_HOURS))
    if end < timezone.now():
        raise Refused("startsAt", _("That lab is over. Give a time to come, or none for now."))
    lab = Lab(given["students"], workspace, Supply.read(), demand.gather(start, end, without=name).needed)
    return lab.check(seat, pools=not given.get("withoutPools"))


@dataclass(frozen=True)
class ScalingPlan:
    recommendation: planner.Recommendation
    concurrency: int
    nodes: int  # how many there are now
    other_nodes: int  # those outside the pool, which take their part of the demand


def plan(*, actor: Actor, question: Mapping[str, Any], pool: NodePool | None = None) -> ScalingPlan:
    """Node counts for the whole cluster, or for one pool.

    Other nodes relieve a pool only if we can tell them from its own. Else it is planned to carry everything.
    """
    state, given = report(actor=actor), _given(question)
    supply = state.supply
    members, alike, others, pods = supply.usable, supply.usable, [], None
    if pool:
        managed = pool.managed
        members = [node for node in supply.nodes if node.pool == nodepool.cloud_name(managed)]
        others = [node for node in supply.usable if node.pool != members[0].pool] if members else []
        machine, pods = (
            at(managed.observed, path) or at(managed.wanted, path) for path in ("config[0].vmSize", nodepool.PODS)
        )
        alike = members or [node for node in supply.nodes if node.machine == machine]
    usual = typical(alike) or Load(pods=NODE_PODS)
    node = _size(given, usual, _("The portal sees no such node. Say what one offers."))
    concurrency = given.get("concurrency", settings.PORTAL_CAPACITY_CONCURRENCY)
    recommendation = planner.recommend(
        node=Load(node.cpu, node.memory, min(node.pods, pods) if pods and pods > 0 else node.pods),
        needed=state.demand.needed,
        promised=state.demand.promised,
        concurrency=concurrency,
        cap=given.get("cap", settings.PORTAL_CAPACITY_MAX_NODES),
        overhead=supply.overhead,
        elsewhere=Load.total(node.offer for node in others),
    )
    return ScalingPlan(recommendation, concurrency, len(members), len(others))
