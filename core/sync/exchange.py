"""The first step of a pass: make rows and their CRs agree.

There is no finalizer, so `kubectl delete` never waits for us. A CR that we have seen and that is now missing was
deleted if its CRD is still the same object, and was lost with its CRD or cluster if not.
"""

import time
from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from core import bulk
from core.actor import CLUSTER
from core.errors import Fault, Refused
from core.kube import apply, crownlabs, kinds, marks
from core.kube.client import Client, Cluster, KubeError
from core.kube.kinds import Object, is_terminating, uid_of
from core.sync import inbound, lifecycle, merge, provenance
from core.sync.controllers import Controller
from core.sync.merge import Spec
from core.sync.models import IssuedSpec, Resource
from core.sync.namespaces import NotTakenOver
from core.sync.visits import Crew, Visit
from core.transactions import writing

KEPT_SERIALS = 20  # so that an older export or etcd snapshot still finds its merge base


class NotSelected(Fault):
    def __init__(self, controller: Controller[Any], name: str) -> None:
        label = "=".join(*marks.selector().items())
        super().__init__(
            f"{controller.kind.name} {name} lacks the label {label}, so the portal leaves it alone.", lasting=True
        )


class Unwritten(Fault):
    """The CR was merged in, so the row is current, but the cluster failed to store our answer."""


@dataclass
class _Write:
    """What is to be done to a CR. Without a `body` it is deleted; without a `live` it is created."""

    live: Object | None
    body: Object | None = None


def fetch(crew: Crew, client: Client, controller: Controller[Any], visits: list[Visit[Any]]) -> str:
    """Read each CR. Returns the UID of their CRD, if one of them is not the CR that we know."""

    def read(visit: Visit[Any]) -> None:
        cr = client.get(controller.kind, visit.row.name)
        if cr and not marks.is_selected(cr):
            raise NotSelected(controller, visit.row.name)
        is_inherited = cr and not visit.row.serial and crownlabs.has_finalizer(cr)
        if cr and is_inherited and provenance.planted(client, visit.row.owner, cr):
            raise NotTakenOver(controller.kind, visit.row.name)  # its row comes from a sign-in that was quicker
        visit.cr, visit.first = cr, not cr and not visit.row.serial

    strange = [one for one in crew.each(visits, read) if not _is_there(one) or uid_of(one.cr or {}) != one.row.cr_uid]
    try:
        return definition_uid(client, controller) if strange else ""
    except Fault as fault:
        for visit in strange:
            visit.steps.faults.append(fault)
        return ""


def _is_there(visit: Visit[Any]) -> bool:
    return visit.cr is not None and not is_terminating(visit.cr)


def exchange(crew: Crew, client: Client, controller: Controller[Any], visits: list[Visit[Any]], crd_uid: str) -> None:
    """Merge the fetched CRs in, and write our answers. Afterwards each visit has a current row with all its details."""
    crew.still_leased()
    with writing():
        writes = _merge_all(controller, visits, crd_uid)
        _issue(controller, [visit.row for visit, write in writes.items() if write.body is not None])

    written = crew.each(writes, lambda visit: _send(client, controller, visit, writes[visit]))
    if written:
        with writing():
            for visit in written:
                if not visit.cr:
                    _note_removed(visit.row)
                elif not writes[visit].live:
                    visit.row.cr_uid, visit.row.crd_uid = uid_of(visit.cr), crd_uid
            _confirm([visit.row for visit in written if visit.cr])
    for visit in visits:
        visit.exchanged = not visit.steps.faults
        if not visit.exchanged:
            visit.cr, visit.first, visit.problems, visit.declined = None, False, [], []


def _merge_all(controller: Controller[Any], visits: list[Visit[Any]], crd_uid: str) -> dict[Visit[Any], _Write]:
    rows = controller.rows().in_bulk([visit.row.pk for visit in visits])
    known = {str(row.owner): row.base_serial for row in rows.values() if row.base_serial}
    issued = IssuedSpec.objects.filter(owner__in=known, serial__in=known.values())
    bases = {item.owner: item.spec for item in issued if known[item.owner] == item.serial}
    writes = {}
    for visit in visits:
        seen, visit.row = visit.row, rows[visit.row.pk]
        if visit.steps.faults:
            continue
        with visit.steps.step():
            if _is_there(visit):
                is_known = uid_of(visit.cr or {}) == seen.cr_uid  # as `fetch` judged it, which then read no CRD
                write = _merge(controller, visit, seen.crd_uid if is_known else crd_uid, bases.get(str(seen.owner)))
            else:
                write = _without_cr(controller, visit, seen, crd_uid)
            if write:
                writes[visit] = write
    if len(visits) > 1 and any(visit.row is not rows[visit.row.pk] for visit in visits):
        # Taking in one CR can change the other rows: one that shows a restored database holds their purges.
        rows = controller.rows().in_bulk(list(rows))
        for visit in visits:
            visit.row = rows[visit.row.pk]
    return writes


def _merge(controller: Controller[Any], visit: Visit[Any], crd_uid: str, base: Spec | None) -> _Write | None:
    row, cr = visit.row, visit.cr
    assert cr
    reading = inbound.read(controller, cr)
    if row.deleted_at and not row.cr_removed and not inbound.is_ahead(row, reading):
        return _Write(cr)
    if base and _says_nothing_new(row, cr, reading, base):
        theirs = base
    else:
        try:
            with writing():
                theirs, visit.declined = inbound.absorb(controller, row, cr, reading, lost=row.crd_uid != crd_uid)
                type(row).objects.filter(pk=row.pk).update(cr_uid=uid_of(cr), crd_uid=crd_uid, narrow_generation=0)
        except Refused as refusal:
            raise Fault(f"The cluster's state cannot be taken in yet: {refusal.message}") from refusal
        finally:
            visit.row = controller.rows().get(pk=row.pk)
    visit.problems = reading.problems
    patch = cr_patch(controller, visit.row, cr, theirs)
    return _Write(cr, patch) if patch or reading.serial is None else None


def _says_nothing_new(row: Resource, cr: Object, reading: inbound.Reading, base: Spec) -> bool:
    """It is the CR that we wrote last, as we wrote it."""
    is_same = uid_of(cr) == row.cr_uid and reading.serial == row.base_serial and base | reading.spec == base
    is_same = is_same and not inbound.has_new_extras(row, reading)
    return is_same and not row.deleted_at and row.gitops is None and reading.gitops is None


def _without_cr(controller: Controller[Any], visit: Visit[Any], seen: Resource, crd_uid: str) -> _Write | None:
    row, lingering, visit.cr = visit.row, visit.cr is not None, None
    if row.cr_uid and row.cr_uid == seen.cr_uid and row.crd_uid == crd_uid:
        lifecycle.delete(actor=CLUSTER, row=row)
        row = visit.row = controller.rows().get(pk=row.pk)
    if row.deleted_at:
        _note_removed(row)
        visit.first = False
        return None
    if lingering:
        raise Fault(f"The old {controller.kind.name} {row.name} is still held by a finalizer.", lasting=True)
    if row.narrow_generation:
        row.narrow_generation = 0
        row.save(update_fields=["narrow_generation"])
    manifest = controller.manifest(row)
    if row.gitops is not None:
        manifest["metadata"]["annotations"][marks.GITOPS] = ",".join(row.gitops)
    return _Write(None, manifest)


def _send(client: Client, controller: Controller[Any], visit: Visit[Any], write: _Write) -> None:
    if write.body is None:
        assert write.live
        client.delete(controller.kind, write.live)
        visit.cr = None
        return
    write.body.setdefault("metadata", {}).setdefault("annotations", {})[marks.SERIAL] = str(visit.row.serial)
    if not write.live:
        visit.cr = client.create(controller.kind, write.body)
        return
    try:
        visit.cr = client.patch(controller.kind, write.live, write.body)
    except KubeError as error:
        if error.status < 500:
            raise
        raise Unwritten(str(error), retry_after=error.retry_after) from error


def cr_patch(controller: Controller[Any], row: Resource, cr: Object, theirs: Spec) -> Object:
    """What differs in a CR, other than its serial. Fields that are equal in meaning keep their author's spelling."""
    wanted, ours = controller.manifest(row, cr), controller.spec(row)
    if serial := kinds.annotations_of(cr).get(marks.SERIAL):
        wanted["metadata"]["annotations"][marks.SERIAL] = serial
    spec = {name: wanted["spec"].get(name) for name in ours if not merge.same(ours[name], theirs[name])}
    return apply.metadata_patch(cr, wanted) | ({"spec": spec} if spec else {})


def definition_uid(cluster: Cluster, controller: Controller[Any]) -> str:
    crd = cluster.get(kinds.CRD, controller.kind.definition)
    if crd is None or is_terminating(crd):
        message = (
            f"The {controller.kind.name} CRD is missing. Install it: `tenant-portal manifests | kubectl apply -f -`."
        )
        raise Fault(message, lasting=True)
    return uid_of(crd)


def _note_removed(row: Resource) -> None:
    rows = type(row).objects.filter(pk=row.pk)
    rows.update(cr_uid="")
    rows.filter(deleted_at__isnull=False).update(cr_removed=True)


def _issue(controller: Controller[Any], rows: list[Resource]) -> None:
    """Store each spec before it is written: whenever we crash, the serial on the CR names the right merge base."""
    for row in rows:
        # Counting starts at the clock, so that a successor of the same name is ahead of a backup of its predecessor.
        row.serial = row.serial + 1 if row.serial else time.time_ns() // 1_000_000
    bulk.update(rows, ["serial"])
    IssuedSpec.objects.bulk_create(
        [IssuedSpec(owner=str(row.owner), serial=row.serial, spec=controller.spec(row)) for row in rows],
        update_conflicts=True,
        unique_fields=["owner", "serial"],
        update_fields=["spec"],
    )


def _confirm(rows: list[Resource]) -> None:
    old = [Q(owner=str(row.owner), serial__lt=row.serial - KEPT_SERIALS) for row in rows if row.base_serial]
    if old:
        IssuedSpec.objects.filter(Q(*old, _connector=Q.OR)).delete()
    for row in rows:
        row.base_serial = row.serial
    bulk.update(rows, ["base_serial", "cr_uid", "crd_uid"])
