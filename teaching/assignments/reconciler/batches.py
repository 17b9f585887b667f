"""Reconciling a batch of teams. Each stage is done for all of them before the next begins.

1. Access ends, and the time of that is stored.
2. The namespace, its guards, the starter and the bindings are made.
3. Pods are stopped or woken, and service accounts renewed. While other teams wait for the first two, this is put off.

A team remembers what its last reconcile left, so the next reads nothing. That is forgotten before the first request,
and stored again only at a good end.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.utils import timezone

from core import bulk
from core.actor import SYSTEM
from core.audit.models import record, record_many
from core.errors import Fault
from core.kube import kinds, pods, readers
from core.kube.client import Client
from core.kube.kinds import Object
from core.kube.remembering import RememberingClient, pack, unpack
from core.sync import namespaces, queue, restores
from core.sync.batch import Batch, BatchItem
from core.sync.models import ManagedNamespace
from core.sync.namespaces import DesiredState
from core.sync.reconcilers import ReconcileResult
from core.transactions import writing
from teaching.assignments import records
from teaching.assignments.collection import last_logs
from teaching.assignments.exams import exclusive
from teaching.assignments.manifests import PodRule, TeamState
from teaching.assignments.models import Assignment, Phase, Team
from teaching.assignments.reconciler import namespace, opening, recovery, service_accounts, states

State = ManagedNamespace.State

LOOK_AGAIN = timedelta(seconds=3)  # after stopping pods, for one that a controller slipped in
CHORES = 50  # so many teams share the time limit for last logs
_CONTROLLERS = ("count/replicasets.apps", "count/statefulsets.apps", "count/jobs.batch")


@dataclass(eq=False, kw_only=True)
class TeamItem(BatchItem[Team]):
    state: TeamState
    cluster: RememberingClient
    settled: str  # the `PodRule` that the namespace is known to follow
    applied: dict[str, str]  # as `namespace.converge` keeps it
    before: dict[str, object]
    pods: list[Object] = field(default_factory=list)  # that must go
    spared: list[Object] = field(default_factory=list)
    again_in: timedelta | None = None  # from the batch's end, so that its teams come up together again

    @property
    def exists(self) -> bool:
        return self.row.namespace.state in (State.READY, State.FROZEN)

    @property
    def has_lost_someone(self) -> bool:
        return bool(self.row.renewing) or not self.state.holders.issuperset(self.row.holders)


def run(pks: list[int], still_leased: Callable[[], None]) -> dict[int, ReconcileResult]:
    batch, client = Batch(still_leased), Client(still_leased, rows=len(pks))
    _take_newer_assignments(client, pks)
    begun = timezone.now()  # before the review, so that no team opens at a time that it has not seen
    exclusive.review()
    present = states.of(Team.objects.filter(pk__in=pks), begun)
    found = (early := opening.ahead(present)) or present
    _end_marking([state.team for state in found if state.team.marking_until and state.phase is Phase.OPEN])
    items = [_begin(client, state) for state in found]
    _save(batch, items, "written", "next_serial", "holders")

    going = batch.each(items, lambda item: namespace.end_access(item.cluster, item.state))
    _store_closing(batch, going)
    _renew_accounts(batch, [item for item in going if item.state.pods is PodRule.RUN and item.exists])
    outdated = opening.wait(early)
    going = [item for item in going if item.row.pk not in outdated]
    batch.each(going, lambda item: namespace.converge(item.cluster, item.state, item.steps, item.applied))

    chores = [item for item in going if item.exists and (item.settled != item.state.pods or _is_unsafe(item))]
    for start in range(0, len(chores), CHORES):
        _do_chores(batch, chores[start : start + CHORES])

    _remember(items)
    _store(batch, items)
    now = timezone.now()
    return {pk: ReconcileResult() for pk in pks} | {item.row.pk: _outcome(item, now) for item in items}


def _take_newer_assignments(client: Client, pks: list[int]) -> None:
    """A deadline from a backup must stop nobody. But no failure to read a record holds up a closing."""
    rows = Assignment.objects.filter(teams__in=pks, serial__gt=0).order_by().distinct()
    for workspace, name, serial in rows.values_list("workspace__name", "name", "serial"):
        with suppress(Fault):
            if (live := recovery.read_record(client, workspace, name)) and records.serial_of(live) > serial:
                recovery.take_assignment(live)


def _end_marking(opened: list[Team]) -> None:
    """Or a run by staff, from before the team opened or reopened, would keep its members' shells past the deadline."""
    for team in opened:
        with writing():
            Team.objects.filter(pk=team.pk, marking_until=team.marking_until).update(marking_until=None)
        team.marking_until = None


def _begin(client: Client, state: TeamState) -> TeamItem:
    team = state.team
    is_new = not (team.namespace.uid or team.serial or team.next_serial)
    remembered = unpack(team.written["packed"]) if "packed" in team.written else None
    known = None if state.want is DesiredState.GONE else {} if is_new else remembered
    item = TeamItem(
        team,
        state=state,
        cluster=RememberingClient(client, known),
        settled=state.pods if is_new else team.written.get("pods", ""),
        applied=team.written.get("applied", {}) if known else {},
        before={
            "namespace": namespaces.observed(team.namespace),
            **{name: getattr(team, name) for name in ("serial", "closed_at", "starter_applied_at", "starter_error")},
        },
    )
    team.written, team.holders = {}, sorted(state.holders.union(team.holders))
    records.issue_serial(team)
    return item


def _save(batch: Batch, items: list[TeamItem], *fields: str) -> None:
    if items:
        batch.still_leased()
        with writing():
            bulk.update([item.row for item in items], fields)


def _store_closing(batch: Batch, items: list[TeamItem]) -> None:
    if changed := [item for item in items if item.row.closed_at != item.before["closed_at"]]:
        entries = [
            {
                "name": item.row.key,
                "workspace": item.row.assignment.workspace.name,
                "action": "close" if item.row.closed_at else "reopen",
                "after": {"closesAt": item.row.deadline, "closedAt": item.row.closed_at},
            }
            for item in changed
        ]
        with writing():
            _save(batch, changed, "closed_at")
            record_many(SYSTEM, Team.kind, entries)


def _do_chores(batch: Batch, items: list[TeamItem]) -> None:
    others_wait = Team.objects.filter(queue.is_due(), urgent=True).exists()
    for item in items:
        item.again_in = timedelta() if others_wait and item.cluster.has_written else None
    items = [item for item in items if item.again_in is None]
    _settle_pods(batch, [item for item in items if item.settled != item.state.pods])
    _renew_accounts(batch, [item for item in items if item.state.pods is not PodRule.RUN and _is_unsafe(item)])


def _is_unsafe(item: TeamItem) -> bool:
    """In a stopped namespace, accounts that can have no rights are renewed only before it runs again."""
    has_none = not item.row.assignment.rbac and item.row.namespace.used.get("count/serviceaccounts") == "1"
    return item.has_lost_someone and bool(not has_none or item.row.renewing)


def _renew_accounts(batch: Batch, items: list[TeamItem]) -> None:
    def renew(item: TeamItem) -> None:
        service_accounts.renew(item.cluster, item.row)
        if item.state.pods is PodRule.RUN:
            service_accounts.restart_users(item.cluster, item.row)
        item.row.holders = sorted(item.state.holders)

    due = [item for item in items if item.has_lost_someone]
    noted = batch.each(due, lambda item: service_accounts.note(item.cluster, item.row))
    _save(batch, noted, "renewing")
    batch.each(noted, renew)


def _settle_pods(batch: Batch, items: list[TeamItem]) -> None:
    def look(item: TeamItem) -> None:
        rule, home = item.state.pods, item.row.namespace
        if rule is not PodRule.RUN:
            found = service_accounts.listed(item.cluster, kinds.POD, item.row)
            item.pods = [pod for pod in found if _must_go(pod, rule)]
            item.spared = list(filter(readers.is_reader, found))
        elif any(home.used.get(key) != "0" for key in _CONTROLLERS):
            item.cluster.wake_workloads(home.name)
        if not item.pods:
            item.settled = rule

    def stop(item: TeamItem) -> None:
        if item.state.pods is PodRule.STOP:
            item.cluster.stop_pods_but(item.row.namespace.name, item.spared)
        else:
            for pod in item.pods:
                item.cluster.stop_pod(pod)
        item.again_in = LOOK_AGAIN

    running = [item for item in batch.each(items, look) if item.pods]
    closed = (item for item in running if item.state.phase is Phase.CLOSED and item.row.namespace.usable)
    if handed_in := {item.row: item.pods for item in closed}:
        last_logs.keep(handed_in)
    batch.each(running, stop)


def _must_go(pod: Object, rule: PodRule) -> bool:
    if rule is PodRule.HOLD:
        return pods.has_controller(pod) and pods.is_staying(pod)
    return (pods.is_staying(pod) or not kinds.is_terminating(pod)) and not readers.is_reader(pod)


def _remember(items: list[TeamItem]) -> None:
    for item in items:
        team, live = item.row, item.cluster.known.get(f"{kinds.NAMESPACE.name}/{item.row.namespace.name}")
        if live and item.exists and not item.steps.faults and not records.is_newer(team, live):
            team.written = {"packed": pack(item.cluster.known), "applied": item.applied, "pods": item.settled}
            team.serial, team.next_serial = records.serial_of(live), 0


@writing()
def _store(batch: Batch, items: list[TeamItem]) -> None:
    _save(batch, items, "written", "serial", "next_serial", "holders", "renewing", "opened_at")
    starter = ("starter_applied_at", "starter_error")
    _save(batch, [one for one in items if any(getattr(one.row, key) != one.before[key] for key in starter)], *starter)
    seen = [one.row.namespace for one in items if namespaces.observed(one.row.namespace) != one.before["namespace"]]
    bulk.update(seen, ["state", "uid", "deleting_since", "blocker"])
    if any(item.row.serial != item.before["serial"] for item in items):
        restores.note_new([""])
    for item in items:
        _follow_up(item)


def _follow_up(item: TeamItem) -> None:
    team = item.row
    for fault in item.steps.faults:
        if isinstance(fault, namespaces.NameTaken):
            namespaces.move_on(fault.record)
        elif isinstance(fault, recovery.ClusterIsNewer):
            fault.raced = recovery.take_team(team, fault.live)
    if item.state.want is DesiredState.GONE and team.namespace.state == State.ABSENT and not item.steps.faults:
        after = {"namespace": team.namespace.name, "student": team.student.name if team.student else None}
        record(SYSTEM, "purged", Team.kind, team.key, workspace=team.assignment.workspace.name, after=after)
        Team.objects.filter(pk=team.pk).delete()
        team.namespace.delete()
        queue.touch(team.assignment, bulk=True)


def _outcome(item: TeamItem, now: datetime) -> ReconcileResult:
    soon = None if item.again_in is None else now + item.again_in
    again_at = min(filter(None, (soon, opening.next_reconcile(item.state))), default=None)
    return ReconcileResult(item.steps.faults, waiting=item.row.namespace.state == State.DELETING, again_at=again_at)
