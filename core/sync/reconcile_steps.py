"""Reconciling a batch of tenants or workspaces: sync their CRs, converge the cluster, sync Keycloak, report."""

from collections.abc import Callable

from django.utils import timezone

from core import bulk
from core.actor import SYSTEM
from core.errors import Fault
from core.keycloak import client as keycloak
from core.kube import events
from core.kube.client import BatchClient, Client, NewOwnerClient
from core.kube.kinds import Object, uid_of
from core.kube.rest import KubeError
from core.sync import cr_sync, edits, namespaces, queue, quota_changes, versions
from core.sync.batch import Batch, BatchItem
from core.sync.cr_sync import NotSelected, Unwritten, status_patch
from core.sync.leases import Lease
from core.sync.lifecycle import dependents, finish_purge
from core.sync.models import ManagedNamespace, Resource
from core.sync.reconcilers import ReconcileResult, ResourceReconciler
from core.sync.statuses import store_statuses
from core.transactions import writing

State = ManagedNamespace.State


def run(
    reconciler: ResourceReconciler, pks: list[int], still_leased: Callable[[], None], lease: Lease | None = None
) -> dict[int, ReconcileResult]:
    """With the `lease`, a row that someone edits meanwhile is given back, and may have no outcome."""
    items = [BatchItem(row) for row in reconciler.model.objects.filter(pk__in=pks)]
    batch = Batch(still_leased, lease, items)
    client = Client(batch.still_leased, rows=len(pks))
    outcomes = {pk: ReconcileResult() for pk in quota_changes.write(batch, client, reconciler, items)}
    if rest := [item for item in batch.held(items) if item.row.pk not in outcomes]:
        outcomes |= _run_steps(batch, client, reconciler, rest)
    return outcomes


def _run_steps(
    batch: Batch, client: Client, reconciler: ResourceReconciler, items: list[BatchItem]
) -> dict[int, ReconcileResult]:
    accounts = keycloak.Keycloak(batch.still_leased) if keycloak.is_configured() else None
    crd_uid = cr_sync.fetch(batch, client, reconciler, items)
    cr_sync.announce_purges(client, batch.held(items))
    if accounts:
        # Ahead of the CR and the namespace, which name the account. What fails here is tried again below.
        newcomers = [BatchItem(one.row) for one in items if _is_new(one) and not one.steps.faults]
        reconciler.prepare_keycloak(batch, accounts, newcomers)
    cr_sync.sync(batch, client, reconciler, batch.held(items), crd_uid)

    # Without the CR's word the database may be stale, and waiting for it must not delay taking rights away.
    safe = [one for one in batch.held(items) if one.cr_synced or _is_safe_without_cr(one.row, one.steps.faults[0])]
    _converge(batch, client, reconciler, safe)
    outcomes = {item.row.pk: ReconcileResult(item.steps.faults, item.problems) for item in items}
    # The engine starts over at once with those that lost a race.
    items = [item for item in batch.held(items) if not outcomes[item.row.pk].raced]

    earlier = {item: len(item.steps.faults) for item in items}
    for item in items:
        if item.steps.faults:
            _postpone_purges(item.row)
    if accounts:
        reconciler.sync_keycloak(batch, accounts, items)
    statuses = {}
    for item in items:
        subscriptions = {"keycloak": "Failed" if item.steps.faults[earlier[item] :] else "Ok"} if accounts else {}
        deleting = [namespace for namespace in item.row.namespaces if namespace.state == State.DELETING]
        item.steps.faults += [Fault(_stuck(namespace)) for namespace in deleting if _is_stuck(namespace)]
        outcomes[item.row.pk].waiting = bool(deleting)
        healthy = not item.steps.faults and not item.problems
        statuses[item] = reconciler.status(item.row, healthy=healthy, subscriptions=subscriptions)
    batch.each(
        items,
        lambda item: _report(client, reconciler, item, statuses[item]),
        lambda done: store_statuses(batch, {item: statuses[item] for item in done}),
    )
    for item in batch.held(items):
        gone = all(namespace.state == State.ABSENT for namespace in item.row.namespaces)
        if item.row.purging and not item.steps.faults:
            if [any_left for any_left in dependents if any_left(item.row)]:
                outcomes[item.row.pk].waiting = True
            elif gone:
                finish_purge(item.row)
    return outcomes


def _is_new(item: BatchItem) -> bool:
    """We have never written its CR: it has none, or was just adopted from one that someone applied."""
    return item.first or bool(item.cr and not item.row.serial and uid_of(item.cr) == item.row.cr_uid)


def _is_safe_without_cr(row: Resource, fault: Fault) -> bool:
    if isinstance(fault, NotSelected):
        return not row.active
    if isinstance(fault, KubeError) and fault.status in (0, 409, 429):
        return False  # the next steps would fail the same way, or the CR has just changed
    return fault.lasting or isinstance(fault, Unwritten) or not row.active


def _postpone_purges(row: Resource) -> None:
    """For this reconcile only: after a step that failed, we cannot be sure that the cluster knows no better."""
    for item in (row, *row.namespaces):
        item.purge_approved = False


def _converge(batch: Batch, client: Client, reconciler: ResourceReconciler, items: list[BatchItem]) -> None:
    shared = BatchClient(client, [item.row.owner for item in items])
    before = {namespace.pk: namespaces.observed(namespace) for one in items for namespace in one.row.namespaces}

    def converge(item: BatchItem) -> None:
        row = item.row
        if not item.cr_synced:
            _postpone_purges(row)
        elif quota_changes.is_all_that_is_due(row) and reconciler.converge_quota(shared, row):
            return
        own = [namespace.name for namespace in row.namespaces]
        reconciler.converge(NewOwnerClient(batch.still_leased, own, shared) if item.first else shared, row, item.steps)

    def store(items: list[BatchItem]) -> None:
        batch.still_leased()
        _store_namespaces([item.row for item in items], before)
        for item in items:
            for fault in item.steps.faults:
                if isinstance(fault, namespaces.NameTaken):
                    with writing():
                        namespaces.move_on(fault.record)
                        queue.touch(item.row)
            reconciler.settle(item.row)

    batch.each(items, converge, store)


def _store_namespaces(rows: list[Resource], before: dict[int, dict[str, object]]) -> None:
    changed = {one: row for row in rows for one in row.namespaces if namespaces.observed(one) != before[one.pk]}
    if changed:
        with writing():
            bulk.update(list(changed), list(before[next(iter(changed)).pk]))
            renewed = [one.pk for one in changed if one.uid != before[one.pk]["uid"]]
            ManagedNamespace.objects.filter(pk__in=renewed).exclude(refusal="").update(refusal="", refusal_at=None)
            ended = [one for one, row in changed.items() if row.deleted_at and one.pk in renewed]
            versions.note_gone(str(before[one.pk]["uid"]) for one in ended)
            for row in changed.values():
                edits.edited.send(type(row), row=row, actor=SYSTEM, action="namespace", before={})


def _is_overdue(namespace: ManagedNamespace) -> bool:
    return namespace.deleting_since is not None and timezone.now() - namespace.deleting_since > namespaces.OVERDUE


def _is_stuck(namespace: ManagedNamespace) -> bool:
    return _is_overdue(namespace) or namespaces.has_foreign_finalizer(namespace)


def _stuck(namespace: ManagedNamespace) -> str:
    state = "is overdue" if _is_overdue(namespace) else "waits for a finalizer"
    return f"Deleting namespace {namespace.name} {state}. {namespace.blocker}".strip()


def _blockers(row: Resource) -> list[tuple[str, str]]:
    return [("NamespaceTerminating", f"{item.name}: {item.blocker}") for item in row.namespaces if item.blocker]


def _report(client: Client, reconciler: ResourceReconciler, item: BatchItem, status: Object) -> None:
    row, faults = item.row, item.steps.faults
    if not item.cr:
        for reason, message in _blockers(row) if item.cr_synced else ():  # a purge's Events carry only the name
            events.warn(client, reconciler.kind, reconciler.kind.new(row.name), reason, message)
        return
    if patch := status_patch(item.cr, reconciler.fit_status(row, item.cr, status)):
        item.reported = client.patch(reconciler.kind, item.cr, patch, "status")
    warnings = [
        *(("InvalidSpec", problem) for problem in item.problems),
        *(("EditDeclined", note) for note in item.declined),
        *(("SyncFailed", str(fault)) for fault in faults if not fault.raced),
        *_blockers(row),
        *reconciler.warnings(row, item.cr),
    ]
    for reason, message in warnings:
        events.warn(client, reconciler.kind, item.cr, reason, message)
