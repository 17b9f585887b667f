"""What a reconcile does for an assignment: keep its record in the cluster, and end its purge."""

from collections.abc import Callable, Iterator

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from core.actor import SYSTEM
from core.audit.models import record as audit
from core.kube import apply, kinds, metadata
from core.kube.client import Client
from core.kube.dry_run import PlannedChange
from core.kube.kinds import Object, key_of, name_of
from core.kube.rest import KubeError
from core.sync import queue, restores
from core.sync.batch import Steps
from core.sync.reconcilers import Reconciler, ReconcileResult
from core.transactions import writing
from teaching.assignments import manifests, records
from teaching.assignments.models import Assignment, AssignmentBudget
from teaching.assignments.reconciler import recovery


class AssignmentReconciler(Reconciler):
    model = Assignment

    def run(self, pk: int, still_leased: Callable[[], None]) -> ReconcileResult:
        client, steps = Client(still_leased), Steps()
        if not (row := _rows().filter(pk=pk).first()):
            return ReconcileResult()
        with steps.step():
            live = recovery.read_record(client, row.workspace.name, row.name)
            if live and records.is_newer(row, live):
                recovery.take_assignment(live)
            elif _is_over(row):
                _purge(client, row, live)
            else:
                _write(client, row, live)
        coming = row.purge_after if row.purge_after and row.purge_after > timezone.now() else None
        return ReconcileResult(steps.faults, again_at=coming)

    def resync(self, client: Client) -> None:
        for row, live, change in _differences(client):
            if row and not row.pending:
                queue.touch(row, bulk=True)
            elif live and change.verb == "adopt":
                recovery.take_assignment(live)

    def planned(self, client: Client) -> Iterator[tuple[str, PlannedChange]]:
        return ((str(row) if row else name_of(live or {}), change) for row, live, change in _differences(client))


def _rows() -> QuerySet[Assignment]:
    return Assignment.objects.select_related("workspace__assignment_budget")


def _wanted(row: Assignment, live: Object | None) -> Object:
    budget: AssignmentBudget | None = getattr(row.workspace, "assignment_budget", None)
    return manifests.record(row, budget, live)


def _patch(live: Object, wanted: Object) -> Object:
    return apply.metadata_patch(live, wanted) | apply.merge_patch({"data": live.get("data")}, {"data": wanted["data"]})


def _write(client: Client, row: Assignment, live: Object | None) -> None:
    stored = Assignment.objects.filter(pk=row.pk, serial=row.serial)
    if not live or _patch(live, _wanted(row, live)):
        records.issue_serial(row)
        with writing():
            stored.update(next_serial=row.next_serial)
            restores.note_new([""])
        wanted = _wanted(row, live)
        kind = kinds.CONFIG_MAP
        live = client.patch(kind, live, _patch(live, wanted)) if live else client.create(kind, wanted)
    if (row.serial, row.next_serial) != (records.serial_of(live), 0):
        with writing():
            stored.update(serial=records.serial_of(live), next_serial=0)


def _is_over(row: Assignment) -> bool:
    """Its teams go first, through the brake."""
    is_due = row.workspace.purging or (row.purge_after is not None and row.purge_after <= timezone.now())
    return is_due and not row.teams.exists()


def _purge(client: Client, row: Assignment, live: Object | None) -> None:
    if live:
        client.delete(kinds.CONFIG_MAP, live)
    with writing():
        if (fresh := _rows().filter(pk=row.pk).first()) and _is_over(fresh):
            audit(SYSTEM, "purged", row.kind, str(row), workspace=row.workspace.name)
            fresh.delete()


def _differences(client: Client) -> Iterator[tuple[Assignment | None, Object | None, PlannedChange]]:
    kind, label = kinds.CONFIG_MAP, metadata.OURS + Assignment.kind
    try:
        pages = list(client.pages(kind, settings.PORTAL_TOKEN_NAMESPACE, labelSelector=label))
    except KubeError as error:
        if error.status == 403:  # an upgraded site works on until its manifests are applied again
            return
        raise
    found = {name_of(item): item for page in pages for item in page["items"] if metadata.is_selected(item)}
    for row in _rows().prefetch_related("workspace__assignment_budget__examiners"):
        live = found.pop(manifests.record_name(row.workspace.name, row.name), None)
        wanted = _wanted(row, live)
        if not live or _patch(live, wanted) or records.is_newer(row, live):
            verb = "create" if not live else "import" if records.is_newer(row, live) else "change"
            yield row, live, PlannedChange(verb, kind.name, key_of(wanted))
    for live in found.values():
        verb, detail = ("adopt", "") if records.read(Assignment, live) else ("report", "garbled; left as it is")
        yield None, live, PlannedChange(verb, kind.name, key_of(live), detail)
