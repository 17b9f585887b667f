"""One pass over one row: exchange with its CR, converge the cluster, sync Keycloak, report."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.utils import timezone

from core.actor import SYSTEM
from core.audit.models import record
from core.errors import Fault, Refused
from core.keycloak import client as keycloak
from core.kube import apply, events
from core.kube.client import Client, FirstVisit, KubeError
from core.kube.kinds import Object
from core.sync import edits, namespaces, queue
from core.sync.controllers import Controller, Steps
from core.sync.exchange import Link, NotSelected, Unwritten, exchange
from core.sync.models import IssuedSpec, ManagedNamespace, Resource
from core.sync.reconcilers import Outcome
from core.transactions import writing

OVERDUE = timedelta(minutes=10)


def run(controller: Controller[Any], pk: int, still_leased: Callable[[], None]) -> Outcome:
    client, steps, link = Client(still_leased), Steps(), Link()
    with steps.step():
        try:
            link = exchange(client, controller, controller.model.objects.get(pk=pk))
        except Refused as refusal:
            raise Fault(f"The cluster's state cannot be taken in yet: {refusal.message}") from refusal
    exchanged = not steps.faults
    row = controller.rows().get(pk=pk)

    # Without the CR's word the database may be stale, and waiting for it must not delay taking rights away.
    if exchanged or _is_safe_without_cr(row, steps.faults[0]):
        if not exchanged:
            _postpone_purges(row)
        own = [namespace.name for namespace in row.namespaces]
        _converge(FirstVisit(still_leased, own) if link.first else client, controller, row, steps)

    if Outcome(steps.faults).raced:
        return Outcome(steps.faults, link.problems)  # the engine starts over at once

    subscriptions = {}
    if keycloak.is_configured():
        subscriptions["keycloak"] = "Failed"
        with steps.step():
            controller.sync_keycloak(keycloak.Keycloak(still_leased), row, may_grant=exchanged)
            subscriptions["keycloak"] = "Ok"

    deleting = [namespace for namespace in row.namespaces if namespace.state == ManagedNamespace.State.DELETING]
    steps.faults += [Fault(_stuck(namespace)) for namespace in deleting if _is_overdue(namespace)]
    status = controller.status(row, healthy=not steps.faults and not link.problems, subscriptions=subscriptions)
    if link.cr:
        with steps.step():
            _report(client, controller, row, link, status, steps.faults)
    still_leased()
    if status != row.status:
        controller.model.objects.filter(pk=pk).update(status=status)
    gone = all(namespace.state == ManagedNamespace.State.ABSENT for namespace in row.namespaces)
    if row.purging and gone and not steps.faults:
        _forget(row)
    return Outcome(steps.faults, link.problems, waiting=bool(deleting))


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


def _converge(client: Client, controller: Controller[Any], row: Resource, steps: Steps) -> None:
    before = [namespaces.observed(namespace) for namespace in row.namespaces]
    controller.converge(client, row, steps)
    client.before_write()
    for namespace, earlier in zip(row.namespaces, before, strict=True):
        seen = namespaces.observed(namespace)
        if seen != earlier:
            forgotten: dict[str, Any] = {"refusal": "", "refusal_at": None} if seen["uid"] != earlier["uid"] else {}
            with writing():
                ManagedNamespace.objects.filter(pk=namespace.pk).update(**seen, **forgotten)
                edits.edited.send(type(row), row=row, actor=SYSTEM, action="namespace", before={})
    for fault in steps.faults:
        if isinstance(fault, namespaces.NameTaken):
            with writing():
                namespaces.move_on(fault.record)
                queue.touch(row)
    controller.settle(row)


def _is_overdue(namespace: ManagedNamespace) -> bool:
    return namespace.deleting_since is not None and timezone.now() - namespace.deleting_since > OVERDUE


def _stuck(namespace: ManagedNamespace) -> str:
    return f"Deleting namespace {namespace.name} is overdue. {namespace.blocker}".strip()


def status_patch(cr: Object, status: Object) -> Object:
    """Status fields that we do not know are someone else's, and stay."""
    live = {key: value for key, value in (cr.get("status") or {}).items() if key in status}
    patch = apply.merge_patch(live, status)
    return {"status": patch} if patch else {}


def _report(
    client: Client, controller: Controller[Any], row: Resource, link: Link, status: Object, faults: list[Fault]
) -> None:
    assert link.cr
    if patch := status_patch(link.cr, status):
        client.patch(controller.kind, link.cr, patch, "status")
    warnings = [
        *(("InvalidSpec", problem) for problem in link.problems),
        *(("EditDeclined", note) for note in link.declined),
        *(("SyncFailed", str(fault)) for fault in faults if not fault.raced),
        *(("NamespaceTerminating", f"{item.name}: {item.blocker}") for item in row.namespaces if item.blocker),
        *controller.warnings(row, link.cr),
    ]
    for reason, message in warnings:
        events.warn(client, controller.kind, link.cr, reason, message)


@writing()
def _forget(row: Resource) -> None:
    """The end of a purge. Only now are the names free again."""
    reserved = [namespace.pk for namespace in row.namespaces]
    edits.edited.send(type(row), row=row, actor=SYSTEM, action="purged", before={})
    record(SYSTEM, "purged", row.kind, row.name)
    IssuedSpec.objects.filter(owner=str(row.owner)).delete()
    row.delete()
    ManagedNamespace.objects.filter(pk__in=reserved).delete()
