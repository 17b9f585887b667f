"""Taking one Tenant or Workspace over from the CrownLabs operator, with all that was made for it, in place.

First each object trades its ownerReference for our labels, so that deleting the CR no longer destroys it. Then the CR
gets its row. The operator's finalizer goes last, so it holds the CR, and calls us back, until the rest is done. We
put none in its place; `cr_sync` says why. From then on the owner's reconciles treat the objects as their own.
"""

from collections.abc import Callable, Iterator

from django.conf import settings

from core.actor import CLUSTER
from core.audit.models import record
from core.errors import Refused
from core.kube import apply, crownlabs, events, kinds, metadata
from core.kube.cache import ClusterCache
from core.kube.client import ClusterClient
from core.kube.dry_run import PlannedChange
from core.kube.kinds import Kind, Object, annotations_of, is_terminating, key_of, name_of, namespace_of, uid_of
from core.kube.metadata import Owner
from core.kube.rest import KubeError
from core.sync import cr_adoption, cr_import, lifecycle, namespaces, queue, reconcilers
from core.sync.crownlabs_objects import KindAndObject, belongs, known_objects, untrusted_annotations
from core.sync.models import Resource
from core.sync.reconcilers import ResourceReconciler
from core.transactions import writing

_TRIES = 4


def obstacle(cluster: ClusterClient | ClusterCache) -> str:
    """Why Tenants must keep the finalizer: without rights on the drives we cannot make them safe."""
    if settings.PORTAL_DRIVE_CLASS or not cluster.get(kinds.NAMESPACE, settings.PORTAL_DRIVE_NAMESPACE):
        return ""
    return (
        f"Namespace {settings.PORTAL_DRIVE_NAMESPACE} may hold CrownLabs' drives, which would be destroyed with their "
        "Tenants, so its finalizer stays. Set PORTAL_DRIVE_CLASS and apply `tenant-portal manifests` again."
    )


def _obstacle_for(cluster: ClusterClient | ClusterCache, owner: Owner) -> str:
    return obstacle(cluster) if owner.kind == "tenant" else ""


def _named(
    cluster: ClusterClient | ClusterCache, reconciler: ResourceReconciler, cr: Object
) -> Iterator[tuple[ResourceReconciler, Object]]:
    """The CRs that this one draws rights from, and that have no row."""
    for other in reconcilers.of_resources():
        if names := {owner.name for owner in reconciler.prerequisites(cr) if owner.kind == other.model.kind}:
            known = other.model.objects.filter(name__in=names).values_list("name", flat=True)
            yield from ((other, item) for name in sorted(names - set(known)) if (item := cluster.get(other.kind, name)))


def _problems(cache: ClusterCache, reconciler: ResourceReconciler, cr: Object) -> str:
    untrusted = untrusted_annotations(cache, Owner(reconciler.model.kind, name_of(cr)), cr)
    return " ".join(cr_import.read(reconciler, apply.patched(cr, {"metadata": _dropping(untrusted)(cr)})).problems)


def _losses(cache: ClusterCache, reconciler: ResourceReconciler, cr: Object) -> Iterator[PlannedChange]:
    """CrownLabs honours a place in any Workspace that exists, and we only in one that we manage."""
    for other, item in _named(cache, reconciler, cr):
        if not metadata.is_selected(item) or _problems(cache, other, item):
            why = "is refused" if metadata.is_selected(item) else f"lacks the label {settings.PORTAL_SELECTOR}"
            detail = f"loses the quota and rights of {other.kind.name} {name_of(item)}, which {why}"
            yield PlannedChange("report", reconciler.kind.name, name_of(cr), detail)


def pending(
    cache: ClusterCache, reconciler: ResourceReconciler, name: str, row: Resource | None
) -> list[PlannedChange]:
    """What taking this CR over would do. Nothing for one that the operator has no hold on."""
    owner, cr = Owner(reconciler.model.kind, name), cache.get(reconciler.kind, name)
    if not cr or not metadata.is_selected(cr):
        return []
    inherited = ((kind, item) for kind, item in cache.inherited(owner) if belongs(item, cr))
    changes = [PlannedChange("adopt", kind.name, key_of(item)) for kind, item in inherited]
    held = crownlabs.has_finalizer(cr)
    is_unwritten = not (row and row.serial)
    if (changes or held) and is_unwritten and (untrusted := untrusted_annotations(cache, owner, cr)):
        changes.append(PlannedChange("change", reconciler.kind.name, name, f"drops {', '.join(untrusted)}"))
    if held and not _obstacle_for(cache, owner):
        changes.append(PlannedChange("release", reconciler.kind.name, name, "from CrownLabs' finalizer"))
    if not row and (changes or held):
        problems = _problems(cache, reconciler, cr)
        detail = problems or ("being deleted, so its grace period starts" if is_terminating(cr) else "from CrownLabs")
        changes.insert(0, PlannedChange("refuse" if problems else "adopt", reconciler.kind.name, name, detail))
        changes += _losses(cache, reconciler, cr)
    return changes


def take_over(
    cluster: ClusterClient,
    reconciler: ResourceReconciler,
    name: str,
    listed: list[KindAndObject],
    crd_uid: Callable[[], str],
) -> None:
    """`listed` comes from a cache, which can lag. So whatever holds data is looked up again by name."""
    owner, cr = Owner(reconciler.model.kind, name), cluster.get(reconciler.kind, name)
    if not cr or not metadata.is_selected(cr):
        return
    # A reconcile that found no row for one of these would take away the quota and roles that come from it.
    for other, item in _named(cluster, reconciler, cr):
        if metadata.is_selected(item) and crownlabs.has_finalizer(item):
            raise namespaces.NotTakenOver(other.kind, name_of(item))
    known = known_objects(cluster, owner)
    seen = {uid_of(item) for _, item in known}
    inherited = [*known, *((kind, item) for kind, item in listed if uid_of(item) not in seen)]
    if not reconciler.model.objects.filter(name=name, serial__gt=0).exists():
        cr = _amend(cluster, reconciler.kind, cr, _dropping(untrusted_annotations(cluster, owner, cr)))
    secured = [(kind, _amend(cluster, kind, item, _securing(owner, cr))) for kind, item in inherited]
    # What an account has used before is a namesake's, or is known to the row already.
    own = [
        (kind, item) for kind, item in secured if owner.has_marked(item) and metadata.SUB not in annotations_of(item)
    ]
    try:
        _enrol(reconciler, cr, own, crd_uid(), was_held=any(belongs(item, cr) for _, item in known))
    except Refused as refusal:
        if not settings.PORTAL_CROWNLABS:
            # These let people write Tenants, no webhook would judge that, and no reconcile comes to take them away.
            apply.prune(cluster, kinds.CLUSTER_ROLE_BINDING, owner, [])
        cr_adoption.refuse(cluster, reconciler, cr, refusal)
    if crownlabs.has_finalizer(cr):
        if reason := _obstacle_for(cluster, owner):
            events.warn(cluster, reconciler.kind, cr, "FinalizerKept", reason)
        else:
            _amend(cluster, reconciler.kind, cr, _without_finalizer)


def _amend(cluster: ClusterClient, kind: Kind, item: Object, amendment: Callable[[Object], Object]) -> Object:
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
        if not belongs(item, cr):
            return {}
        others = [entry for entry in item["metadata"]["ownerReferences"] if entry["uid"] != uid_of(cr)]
        # If the operator has run again since us, it may have claimed what we made for somebody else.
        ours = {} if Owner.of(item) else {"labels": owner.labels, "annotations": owner.annotations}
        return {"ownerReferences": others or None, **ours}

    return amendment


def _dropping(annotations: list[str]) -> Callable[[Object], Object]:
    return lambda _: {"annotations": dict.fromkeys(annotations)} if annotations else {}


def _without_finalizer(cr: Object) -> Object:
    others = [name for name in cr["metadata"].get("finalizers") or [] if name != crownlabs.FINALIZER]
    return {"finalizers": others or None} if crownlabs.has_finalizer(cr) else {}


@writing()
def _enrol(
    reconciler: ResourceReconciler, cr: Object, own: list[KindAndObject], crd_uid: str, *, was_held: bool
) -> None:
    """One transaction, so that no reconcile makes a new namespace before the row knows of the old one."""
    rows = reconciler.rows().filter(name=name_of(cr))
    with queue.all_in_bulk():
        is_new = cr_adoption.add_row(reconciler, cr, crd_uid)
        row = rows.get()
        for namespace in row.namespaces:
            for kind, item in own:
                if kind is kinds.NAMESPACE and name_of(item).startswith(f"{namespace.prefix}-"):
                    namespaces.claim(namespace, item)
        reconciler.inherit(row, cr, own, is_new=is_new)
        if is_new or was_held:  # not again for each try at the finalizer
            record(CLUSTER, "take over", row.kind, row.name, note="Taken over from the CrownLabs operator.")
        queue.touch(row, bulk=True)
        if is_new and is_terminating(cr):
            lifecycle.delete(actor=CLUSTER, row=row)
