"""The way from the cluster to the database: adopting a CR, and merging in its edits. No network calls."""

import re

from core.actor import CLUSTER
from core.audit.models import record
from core.errors import Refused
from core.kube import metadata
from core.kube.kinds import Object, annotations_of, name_of, uid_of
from core.sync import brake, edits, lifecycle, merge, namespaces, restores
from core.sync.merge import Spec
from core.sync.models import IssuedSpec, Resource
from core.sync.reconcilers import ParsedCR, ResourceReconciler
from core.text import printable


def read(reconciler: ResourceReconciler, cr: Object) -> ParsedCR:
    spec, problems = reconciler.read(cr)
    spec, extras = reconciler.fit_spec(cr, spec), {}
    try:
        extras = reconciler.extras(cr)
    except Refused as refusal:
        problems.append(f"spec.{refusal.field}: {refusal.message}")
    annotations = annotations_of(cr)
    gitops = None
    if metadata.GITOPS in annotations:
        gitops = sorted(
            {
                field.removeprefix("spec.")
                for field in re.findall(r"[^\s,]+", printable(annotations[metadata.GITOPS], 10_000))
            }
        )
        for field in gitops:
            if field not in reconciler.blank and field.partition(".")[0] not in reconciler.by_entry:
                problems.append(f"{metadata.GITOPS}: `{field}` is not one of {', '.join(reconciler.blank)}.")
    return ParsedCR(serial_of(cr), spec, gitops, problems, extras)


def serial_of(cr: Object) -> int | None:
    serial = annotations_of(cr).get(metadata.SERIAL, "")
    return int(serial) if re.fullmatch(r"[0-9]{1,15}", serial) else None


def is_ahead(row: Resource, parsed: ParsedCR) -> bool:
    """The CR carries a serial that this database never issued."""
    return (parsed.serial or 0) > row.serial


def has_new_extras(row: Resource, parsed: ParsedCR) -> bool:
    return any(getattr(row, attribute) != value for attribute, value in parsed.extras.items())


def adopt(reconciler: ResourceReconciler, cr: Object) -> Resource:
    """Make a row for a CR that has none. Raises `Refused` if we cannot accept it."""
    parsed = read(reconciler, cr)
    if parsed.problems:
        raise Refused("", " ".join(parsed.problems))
    row = reconciler.adopt(name_of(cr), cr)
    _take_over(reconciler, row, cr, parsed)
    return row


def merge_in(
    reconciler: ResourceReconciler,
    row: Resource,
    cr: Object,
    parsed: ParsedCR,
    *,
    lost: bool = False,
    witnessed: bool = False,
) -> tuple[Spec, list[str]]:
    """Merge a CR into its row. `lost` says that it stands in for one that vanished with its CRD.

    `witnessed` says that the checkpoint has decided whether the database was restored, so the CR's serial does not.
    Returns the CR's spec, with the last good value for each field that we cannot accept, and notes on declined edits.
    """
    if is_ahead(row, parsed):
        note = "The cluster is newer than the database. Its state was taken and pending edits were dropped."
        record(CLUSTER, restores.ACTION, row.kind, row.name, note=note)
        if uid_of(cr) == row.cr_uid and not witnessed:  # another CR may be a file from elsewhere
            restores.after_database_restore()
        return _take_over(reconciler, row, cr, parsed), []
    if row.deleted_at:
        lifecycle.restore(actor=CLUSTER, row=row)
        row = reconciler.rows().get(pk=row.pk)
    edits.edit(CLUSTER, row, "update", gitops=parsed.gitops, **parsed.extras)

    serial = row.base_serial if parsed.serial is None else parsed.serial
    issued = IssuedSpec.objects.filter(owner=str(row.owner), serial__in=(serial, row.base_serial))
    bases = dict(issued.values_list("serial", "spec"))
    # A base from an earlier release lacks the fields that came since.
    base = reconciler.blank | (bases.get(serial) or bases.get(row.base_serial) or {})
    ours, theirs = reconciler.spec(row), base | parsed.spec
    if row.gitops is None:
        # A file that is applied along with a new CRD never held what it leaves blank, so it does not remove that.
        is_file = lost and parsed.serial is None
        silent = base if is_file else reconciler.withheld(cr)
        unsaid = {field: base[field] for field in silent if theirs[field] == reconciler.blank.get(field)}
        merged, conflicts = merge.merge(base, ours, theirs | unsaid)
    else:
        merged, conflicts = merge.divide(ours, ours | parsed.spec, row.file_owns, reconciler.by_entry), []
    if conflicts:
        note = f"The portal and the cluster both changed {', '.join(conflicts)}. The cluster's value was kept."
        fields = {path.partition(".")[0] for path in conflicts}
        before, after = ({field: side[field] for field in fields} for side in (ours, merged))
        record(CLUSTER, "conflict", row.kind, row.name, before=before, after=after, note=note)
    declined = reconciler.store(row, merged) if merged != ours else []
    if theirs != bases.get(serial) or serial != row.base_serial:
        _rebase(row, serial, theirs)
    return theirs, declined


def _take_over(reconciler: ResourceReconciler, row: Resource, cr: Object, parsed: ParsedCR) -> Spec:
    if parsed.serial:
        brake.hold_after_restore()
    lifecycle.restore(actor=CLUSTER, row=row)
    edits.edit(CLUSTER, row, "update", gitops=parsed.gitops, **parsed.extras)
    reconciler.recover(row, annotations_of(cr))
    for namespace in row.namespaces:
        namespaces.recover(namespace, cr)
    spec = reconciler.spec(row) | parsed.spec
    reconciler.store(row, spec, recovering=True)
    reconciler.recover_entries(row, annotations_of(cr))
    row.serial = parsed.serial or 0
    row.save(update_fields=["serial"])
    _rebase(row, row.serial, spec)
    return spec


def _rebase(row: Resource, serial: int, spec: Spec) -> None:
    """What has been merged in is part of the base, or a crash before our next write would merge it in again."""
    IssuedSpec.objects.update_or_create(owner=str(row.owner), serial=serial, defaults={"spec": spec})
    row.base_serial = serial
    row.save(update_fields=["base_serial"])
