"""A pass over some rows: exchange with their CRs, converge the cluster, sync Keycloak, report."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.utils import timezone

from core import bulk
from core.actor import SYSTEM
from core.audit.models import record
from core.errors import Fault
from core.keycloak import client as keycloak
from core.kube import apply, events
from core.kube.client import Client, FirstVisit, KubeError
from core.kube.kinds import Object
from core.sync import edits, exchange, namespaces, queue
from core.sync.controllers import Controller
from core.sync.exchange import NotSelected, Unwritten
from core.sync.models import IssuedSpec, ManagedNamespace, Resource
from core.sync.reconcilers import Outcome
from core.sync.visits import Crew, Visit
from core.transactions import writing

State = ManagedNamespace.State
OVERDUE = timedelta(minutes=10)


def run(controller: Controller[Any], pks: list[int], still_leased: Callable[[], None]) -> dict[int, Outcome]:
    crew, client = Crew(still_leased), Client(still_leased, rows=len(pks))
    accounts = keycloak.Keycloak(still_leased) if keycloak.is_configured() else None
    visits = [Visit(row) for row in controller.model.objects.filter(pk__in=pks)]

    crd_uid = exchange.fetch(crew, client, controller, visits)
    if accounts:
        # Ahead of the CR and the namespace, which name the account. What fails here is tried again below.
        controller.introduce(crew, accounts, [Visit(one.row) for one in visits if one.first and not one.steps.faults])
    exchange.exchange(crew, client, controller, visits, crd_uid)

    # Without the CR's word the database may be stale, and waiting for it must not delay taking rights away.
    safe = [one for one in visits if one.exchanged or _is_safe_without_cr(one.row, one.steps.faults[0])]
    postponed = _converge(crew, client, controller, safe)
    outcomes = {visit.row.pk: Outcome(visit.steps.faults, visit.problems, visit in postponed) for visit in visits}
    # The engine starts over at once with those that lost a race.
    visits = [visit for visit in visits if not outcomes[visit.row.pk].raced and visit not in postponed]

    earlier = {visit: len(visit.steps.faults) for visit in visits}
    if accounts:
        controller.sync_keycloak(crew, accounts, visits)
    statuses = {}
    for visit in visits:
        subscriptions = {"keycloak": "Failed" if visit.steps.faults[earlier[visit] :] else "Ok"} if accounts else {}
        deleting = [namespace for namespace in visit.row.namespaces if namespace.state == State.DELETING]
        visit.steps.faults += [Fault(_stuck(namespace)) for namespace in deleting if _is_overdue(namespace)]
        outcomes[visit.row.pk].waiting = bool(deleting)
        healthy = not visit.steps.faults and not visit.problems
        statuses[visit] = controller.status(visit.row, healthy=healthy, subscriptions=subscriptions)
    crew.each((one for one in visits if one.cr), lambda visit: _report(client, controller, visit, statuses[visit]))

    still_leased()
    _store_statuses(statuses)
    for visit in visits:
        gone = all(namespace.state == State.ABSENT for namespace in visit.row.namespaces)
        if visit.row.purging and gone and not visit.steps.faults:
            _forget(visit.row)
    return outcomes


def _is_safe_without_cr(row: Resource, fault: Fault) -> bool:
    if isinstance(fault, NotSelected):
        return not row.active
    if isinstance(fault, KubeError) and fault.status in (0, 409, 429):
        return False  # the next steps would fail the same way, or the CR has just changed
    return fault.lasting or isinstance(fault, Unwritten) or not row.active


def _postpone_purges(row: Resource) -> None:
    """For this pass only: nothing is destroyed while we cannot check that the cluster knows no better."""
    for item in (row, *row.namespaces):
        item.purge_approved = False


def _converge(crew: Crew, client: Client, controller: Controller[Any], visits: list[Visit[Any]]) -> list[Visit[Any]]:
    """Returns those that were due for their quota only, and turn out to need a whole pass."""
    postponed = []

    def converge(visit: Visit[Any]) -> None:
        row = visit.row
        if not visit.exchanged:
            _postpone_purges(row)
        if visit.exchanged and row.generation == row.narrow_generation and not row.attempts:
            if not controller.converge_quota(client, row):
                postponed.append(visit)
        else:
            own = [namespace.name for namespace in row.namespaces]
            controller.converge(FirstVisit(crew.still_leased, own) if visit.first else client, row, visit.steps)

    before = {namespace.pk: namespaces.observed(namespace) for one in visits for namespace in one.row.namespaces}
    crew.each(visits, converge)
    crew.still_leased()
    _store_namespaces([visit.row for visit in visits], before)
    for visit in visits:
        for fault in visit.steps.faults:
            if isinstance(fault, namespaces.NameTaken):
                with writing():
                    namespaces.move_on(fault.record)
                    queue.touch(visit.row)
        if visit in postponed:
            queue.touch(visit.row, bulk=True)
        controller.settle(visit.row)
    return postponed


def _store_namespaces(rows: list[Resource], before: dict[int, dict[str, object]]) -> None:
    changed = {one: row for row in rows for one in row.namespaces if namespaces.observed(one) != before[one.pk]}
    if changed:
        with writing():
            bulk.update(list(changed), list(before[next(iter(changed)).pk]))
            renewed = [one.pk for one in changed if one.uid != before[one.pk]["uid"]]
            ManagedNamespace.objects.filter(pk__in=renewed).exclude(refusal="").update(refusal="", refusal_at=None)
            for row in changed.values():
                edits.edited.send(type(row), row=row, actor=SYSTEM, action="namespace", before={})


def _store_statuses(statuses: dict[Visit[Any], Object]) -> None:
    if changed := [visit for visit, status in statuses.items() if status != visit.row.status]:
        for visit in changed:
            visit.row.status = statuses[visit]
        with writing():
            bulk.update([visit.row for visit in changed], ["status"])


def _is_overdue(namespace: ManagedNamespace) -> bool:
    return namespace.deleting_since is not None and timezone.now() - namespace.deleting_since > OVERDUE


def _stuck(namespace: ManagedNamespace) -> str:
    return f"Deleting namespace {namespace.name} is overdue. {namespace.blocker}".strip()


def status_patch(cr: Object, status: Object) -> Object:
    """Status fields that we do not know are someone else's, and stay."""
    live = {key: value for key, value in (cr.get("status") or {}).items() if key in status}
    patch = apply.merge_patch(live, status)
    return {"status": patch} if patch else {}


def _report(client: Client, controller: Controller[Any], visit: Visit[Any], status: Object) -> None:
    row, faults = visit.row, visit.steps.faults
    assert visit.cr
    if patch := status_patch(visit.cr, controller.fit_status(row, visit.cr, status)):
        client.patch(controller.kind, visit.cr, patch, "status")
    warnings = [
        *(("InvalidSpec", problem) for problem in visit.problems),
        *(("EditDeclined", note) for note in visit.declined),
        *(("SyncFailed", str(fault)) for fault in faults if not fault.raced),
        *(("NamespaceTerminating", f"{item.name}: {item.blocker}") for item in row.namespaces if item.blocker),
        *controller.warnings(row, visit.cr),
    ]
    for reason, message in warnings:
        events.warn(client, controller.kind, visit.cr, reason, message)


@writing()
def _forget(row: Resource) -> None:
    """The end of a purge. Only now are the names free again."""
    reserved = [namespace.pk for namespace in row.namespaces]
    edits.edited.send(type(row), row=row, actor=SYSTEM, action="purged", before={})
    record(SYSTEM, "purged", row.kind, row.name)
    IssuedSpec.objects.filter(owner=str(row.owner)).delete()
    row.delete()
    ManagedNamespace.objects.filter(pk__in=reserved).delete()
