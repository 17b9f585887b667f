"""Taking one Tenant or Workspace over from the CrownLabs operator, with all that was made for it, in place.

First each object trades its ownerReference for our marks, so that deleting the CR no longer destroys it. Then the CR
gets its row. The operator's finalizer goes last, so it holds the CR, and calls us back, until the rest is done. We
put none in its place; `exchange` says why. From then on the owner's passes treat the objects as their own.
"""

from collections.abc import Callable
from typing import Any

from django.conf import settings

from core.actor import CLUSTER
from core.audit.models import record
from core.errors import Refused
from core.kube import crownlabs, events, kinds, marks
from core.kube.client import Cluster, KubeError
from core.kube.kinds import Kind, Object, annotations_of, is_terminating, name_of, namespace_of, uid_of
from core.kube.marks import Owner
from core.kube.mirror import Change, Mirror
from core.sync import adoption, inbound, lifecycle, namespaces, queue
from core.sync.controllers import Controller
from core.transactions import writing

Heirloom = tuple[Kind, Object]
_TRIES = 4


def obstacle(cluster: Cluster | Mirror) -> str:
    """Why Tenants must keep the finalizer: without rights on the drives we cannot make them safe."""
    if settings.PORTAL_DRIVE_CLASS or not cluster.get(kinds.NAMESPACE, settings.PORTAL_DRIVE_NAMESPACE):
        return ""
    return (
        f"Namespace {settings.PORTAL_DRIVE_NAMESPACE} may hold CrownLabs' drives, which would be destroyed with their "
        "Tenants, so its finalizer stays. Set PORTAL_DRIVE_CLASS and apply `tenant-portal manifests` again."
    )


def _obstacle_for(cluster: Cluster | Mirror, owner: Owner) -> str:
    return obstacle(cluster) if owner.kind == "tenant" else ""


def _belongs(item: Object, cr: Object) -> bool:
    """By UID, since a reference to an earlier CR of this name is not to this one."""
    return (crownlabs.reference(item) or {}).get("uid") == uid_of(cr)


def pending(mirror: Mirror, controller: Controller[Any], name: str, *, has_row: bool) -> list[Change]:
    """What taking this CR over would do. Nothing for one that the operator has no hold on."""
    owner, cr = Owner(controller.model.kind, name), mirror.get(controller.kind, name)
    if not cr or not marks.is_selected(cr):
        return []
    changes = [
        Change("adopt", kind.name, f"{namespace_of(item)}/{name_of(item)}".lstrip("/"))
        for kind, item in mirror.inherited(owner)
        if _belongs(item, cr)
    ]
    held = crownlabs.has_finalizer(cr)
    if held and not _obstacle_for(mirror, owner):
        changes.append(Change("release", controller.kind.name, name, "from CrownLabs' finalizer"))
    if not has_row and (changes or held):
        problems = " ".join(inbound.read(controller, cr).problems)
        detail = problems or ("being deleted, so its grace period starts" if is_terminating(cr) else "from CrownLabs")
        changes.insert(0, Change("refuse" if problems else "adopt", controller.kind.name, name, detail))
    return changes


def take_over(
    cluster: Cluster, controller: Controller[Any], name: str, listed: list[Heirloom], crd_uid: Callable[[], str]
) -> None:
    """`listed` comes from a mirror, which can lag. So whatever holds data is looked up again by name."""
    owner, cr = Owner(controller.model.kind, name), cluster.get(controller.kind, name)
    if not cr or not marks.is_selected(cr):
        return
    landmarks = [(kind, item) for kind, *key in crownlabs.landmarks(owner) if (item := cluster.get(kind, *key))]
    seen = {uid_of(item) for _, item in landmarks}
    heirlooms = [*landmarks, *((kind, item) for kind, item in listed if uid_of(item) not in seen)]
    if any(_belongs(item, cr) for _, item in landmarks) and not controller.model.objects.filter(name=name).exists():
        cr = _amend(cluster, controller.kind, cr, _without_our_annotations)
    secured = [(kind, _amend(cluster, kind, item, _securing(owner, cr))) for kind, item in heirlooms]
    # What an account has used before is a namesake's, or is known to the row already.
    own = [(kind, item) for kind, item in secured if owner.has_marked(item) and marks.SUB not in annotations_of(item)]
    try:
        _enrol(controller, cr, own, crd_uid())
    except Refused as refusal:
        adoption.refuse(cluster, controller, cr, refusal)
    if crownlabs.has_finalizer(cr):
        if reason := _obstacle_for(cluster, owner):
            events.warn(cluster, controller.kind, cr, "FinalizerKept", reason)
        else:
            _amend(cluster, controller.kind, cr, _without_finalizer)


def _amend(cluster: Cluster, kind: Kind, item: Object, amendment: Callable[[Object], Object]) -> Object:
    """Patch an object's metadata, starting over if someone else has written it meanwhile."""
    for tries_left in reversed(range(_TRIES)):
        metadata = amendment(item)
        try:
            return cluster.patch(kind, item, {"metadata": metadata}) if metadata else item
        except KubeError as error:
            if not error.absent and (error.status != 409 or not tries_left):
                raise
        fresh = cluster.get(kind, name_of(item), namespace_of(item))
        if not fresh or uid_of(fresh) != uid_of(item):
            break
        item = fresh
    return item


def _securing(owner: Owner, cr: Object) -> Callable[[Object], Object]:
    def amendment(item: Object) -> Object:
        if not _belongs(item, cr):
            return {}
        others = [entry for entry in item["metadata"]["ownerReferences"] if entry["uid"] != uid_of(cr)]
        # If the operator has run again since us, it may have claimed what we made for somebody else.
        ours = {} if Owner.of(item) else {"labels": owner.labels, "annotations": owner.annotations}
        return {"ownerReferences": others or None, **ours}

    return amendment


def _without_our_annotations(cr: Object) -> Object:
    """CrownLabs lets people annotate their own Tenant, so a username or account named there proves nothing."""
    planted = [key for key in annotations_of(cr) if marks.is_ours(key)]
    return {"annotations": dict.fromkeys(planted)} if planted else {}


def _without_finalizer(cr: Object) -> Object:
    others = [name for name in cr["metadata"].get("finalizers") or [] if name != crownlabs.FINALIZER]
    return {"finalizers": others or None} if crownlabs.has_finalizer(cr) else {}


@writing()
def _enrol(controller: Controller[Any], cr: Object, own: list[Heirloom], crd_uid: str) -> None:
    """One transaction, so that no pass makes a new namespace before the row knows of the old one."""
    rows = controller.rows().filter(name=name_of(cr))
    with queue.all_in_bulk():
        is_new = adoption.add_row(controller, cr, crd_uid)
        row = rows.get()
        for namespace in row.namespaces:
            for kind, item in own:
                if kind is kinds.NAMESPACE and name_of(item).startswith(f"{namespace.prefix}-"):
                    namespaces.claim(namespace, item)
        controller.inherit(row, cr, own, is_new=is_new)
        record(CLUSTER, "take over", row.kind, row.name, note="Taken over from the CrownLabs operator.")
        queue.touch(row, bulk=True)
        if is_new and is_terminating(cr):
            lifecycle.delete(actor=CLUSTER, row=row)
