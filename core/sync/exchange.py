"""The first step of a pass: make a row and its CR agree.

There is no finalizer, so `kubectl delete` never waits for us. A CR that we have seen and that is now missing was
deleted if its CRD is still the same object, and was lost with its CRD or cluster if not.
"""

import time
from dataclasses import dataclass, field
from typing import Any

from core.actor import CLUSTER
from core.errors import Fault
from core.kube import apply, kinds, marks
from core.kube.client import Client, Cluster, KubeError
from core.kube.kinds import Object, is_terminating, uid_of
from core.sync import inbound, lifecycle, merge
from core.sync.controllers import Controller
from core.sync.merge import Spec
from core.sync.models import IssuedSpec, Resource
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
class Link:
    cr: Object | None = None
    problems: list[str] = field(default_factory=list)
    declined: list[str] = field(default_factory=list)
    first: bool = False  # this pass made the row's first CR ever


def exchange(client: Client, controller: Controller[Any], row: Resource) -> Link:
    cr = client.get(controller.kind, row.name)
    if cr and not marks.is_selected(cr):
        raise NotSelected(controller, row.name)
    if cr is None or is_terminating(cr):
        return _without_cr(client, controller, row, lingering=cr is not None)

    reading = inbound.read(controller, cr)
    crd_uid = row.crd_uid if uid_of(cr) == row.cr_uid else definition_uid(client, controller)
    client.before_write()
    with writing():
        row = controller.rows().get(pk=row.pk)
        doomed = bool(row.deleted_at) and not row.cr_removed and not inbound.is_ahead(row, reading)
        if not doomed:
            theirs, declined = inbound.absorb(controller, row, cr, reading, lost=row.crd_uid != crd_uid)
            _remember(row, cr_uid=uid_of(cr), crd_uid=crd_uid)
            row = controller.rows().get(pk=row.pk)
            patch = cr_patch(controller, row, cr, theirs)
            serial = _issue(controller, row) if patch or reading.serial is None else None
    if doomed:
        client.delete(controller.kind, cr)
        _note_removed(row)
        return Link()
    if serial:
        metadata = patch.setdefault("metadata", {})
        metadata.setdefault("annotations", {})[marks.SERIAL] = str(serial)
        try:
            cr = client.patch(controller.kind, cr, patch)
        except KubeError as error:
            if error.status < 500:
                raise
            raise Unwritten(str(error), retry_after=error.retry_after) from error
        _confirm(row, serial)
    return Link(cr, reading.problems, declined)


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


def _without_cr(client: Client, controller: Controller[Any], seen: Resource, *, lingering: bool) -> Link:
    crd_uid = definition_uid(client, controller)
    client.before_write()
    with writing():
        row = controller.rows().get(pk=seen.pk)
        if row.cr_uid and row.cr_uid == seen.cr_uid and row.crd_uid == crd_uid:
            lifecycle.delete(actor=CLUSTER, row=row)
        if row.deleted_at:
            _note_removed(row)
            return Link()
        if lingering:
            raise Fault(f"The old {controller.kind.name} {row.name} is still held by a finalizer.", lasting=True)
        first = not row.serial
        serial = _issue(controller, row)
    manifest = controller.manifest(row)
    manifest["metadata"]["annotations"][marks.SERIAL] = str(serial)
    if row.gitops is not None:
        manifest["metadata"]["annotations"][marks.GITOPS] = ",".join(row.gitops)
    cr = client.create(controller.kind, manifest)
    _remember(row, cr_uid=uid_of(cr), crd_uid=crd_uid)
    _confirm(row, serial)
    return Link(cr, first=first)


def _remember(row: Resource, **fields: Any) -> None:
    type(row).objects.filter(pk=row.pk).exclude(**fields).update(**fields)


def _note_removed(row: Resource) -> None:
    rows = type(row).objects.filter(pk=row.pk)
    rows.update(cr_uid="")
    rows.filter(deleted_at__isnull=False).update(cr_removed=True)


def _issue(controller: Controller[Any], row: Resource) -> int:
    """Store the spec before it is written: whenever we crash, the serial on the CR names the right merge base."""
    # Counting starts at the clock, so that a successor of the same name is ahead of a backup of its predecessor.
    row.serial = row.serial + 1 if row.serial else time.time_ns() // 1_000_000
    row.save(update_fields=["serial"])
    IssuedSpec.objects.update_or_create(
        owner=str(row.owner), serial=row.serial, defaults={"spec": controller.spec(row)}
    )
    return row.serial


def _confirm(row: Resource, serial: int) -> None:
    _remember(row, base_serial=serial)
    IssuedSpec.objects.filter(owner=str(row.owner), serial__lt=serial - KEPT_SERIALS).delete()
