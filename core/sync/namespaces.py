"""One namespace of one owner: reserving its name, and bringing it to the wanted state."""

import enum
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from core import bulk, names
from core.errors import Fault
from core.kube import apply, crownlabs, kinds, metadata
from core.kube.client import ClusterClient
from core.kube.kinds import Kind, Object, annotations_of, is_terminating, name_of, namespace_of, uid_of
from core.kube.manifests import NAMESPACE_LIMITS, ManifestBuilder, pod_security
from core.kube.metadata import Owner
from core.prepared import Argument, prepared
from core.sync.models import ManagedNamespace, Resource
from core.text import clean_time, time_or_none, timestamp

State = ManagedNamespace.State

# What Kubernetes itself puts into every namespace.
_BUILT_IN = {"configmaps": "1", "count/serviceaccounts": "1"}
LOOK_AGAIN = timedelta(hours=1)  # at an idle namespace in which a look has found what its quota does not count
_OWN_FINALIZER = re.compile(r"([^/]+\.)?kubernetes\.io/|(foregroundDeletion|orphan)( |$)")
_BLOCKING = ("NamespaceFinalizersRemaining", "NamespaceContentRemaining", "NamespaceDeletionDiscoveryFailure")


class DesiredState(enum.Enum):
    OPEN = "there, and usable"
    IDLE = "removed if empty, else usable"
    FROZEN = "kept if there, with nobody let in and nothing running"
    GONE = "deleted"


@dataclass(frozen=True)
class NamespacePlan:
    want: DesiredState
    namespace: Object
    guards: list[Object]
    bindings: list[Object]
    retired: list[Object] = field(default_factory=list)  # removed, if we made them

    @classmethod
    def build(
        cls,
        want: DesiredState,
        builder: ManifestBuilder,
        prefix: str,
        namespace: Object,
        compute: Mapping[str, str],
        bindings: list[Object],
    ) -> "NamespacePlan":
        """With the guards and grants that follow from `compute`, the namespace's own share of its quota."""
        name, frozen = name_of(namespace), want is DesiredState.FROZEN
        guards = builder.guards(prefix, name, compute, frozen=frozen)
        builder.grant(namespace, guards, compute)
        return cls(want, namespace, guards, bindings, builder.retired(prefix, name, frozen=frozen))

    @property
    def objects(self) -> list[Object]:
        return [] if self.want is DesiredState.GONE else [self.namespace, *self.contents]

    @property
    def contents(self) -> list[Object]:
        """In the order for a new namespace, with the quota as the last guard.

        Kubernetes meanwhile adds a ConfigMap and a ServiceAccount. Each that comes after the quota costs a write to it.
        """
        return [*sorted(self.guards, key=lambda guard: guard["kind"] == kinds.RESOURCE_QUOTA.name), *self.granted]

    @property
    def granted(self) -> list[Object]:
        return self.bindings if self.want in (DesiredState.OPEN, DesiredState.IDLE) else []


class NameTaken(Fault):
    raced = True

    def __init__(self, record: ManagedNamespace) -> None:
        super().__init__(f"Namespace {record.name} belongs to someone else; choosing another name.")
        self.record = record


class NotTakenOver(Fault):
    def __init__(self, kind: Kind, name: str) -> None:
        super().__init__(f"{kind.name} {name} is yet to be taken over from CrownLabs, by the watcher or a drift check.")


def is_enforcing() -> bool:
    """A new site enforces from the start. One that was upgraded only warns, until its operator switches over."""
    return not _any_only_warned()


@prepared
def _any_only_warned() -> QuerySet[ManagedNamespace, int]:
    return ManagedNamespace.objects.filter(enforced=False).values_list("pk", flat=True)[:1]


def _has_enforced() -> bool:
    """Whether the rules are in force anywhere. Then no CR and no takeover makes the whole site only warn."""
    return ManagedNamespace.objects.filter(enforced=True).exclude(uid="").exists()


def _only_warn(record: ManagedNamespace) -> None:
    rows = ManagedNamespace.objects.filter(enforced=True)
    (rows.filter(pk=record.pk) if _has_enforced() else rows).update(enforced=False)
    record.enforced = False


def _is_free(name: str) -> bool:
    return not ManagedNamespace.objects.filter(name=name).exists()


def _is_available(prefix: str, name: str) -> bool:
    """Whether a name that an annotation gives can be taken at its word."""
    is_label = names.is_object_name(name) and "." not in name and len(name) <= names.MAX_LABEL
    return is_label and name.startswith(f"{prefix}-") and _is_free(name)


def reserve_many(prefix: str, owners: Sequence[Owner], known: str = "") -> list[int]:
    """Reserve a name for each, and return the ids: the name that the cluster knows, if any, else the best free one."""
    preferred = [known] if _is_available(prefix, known) else []
    wishes = [itertools.chain(preferred, names.namespace_names(prefix, owner.name)) for owner in owners]
    chosen = dict(zip(bulk.free_names(ManagedNamespace, wishes), owners, strict=True))
    rows = [{"name": name, "owner_kind": owner.kind, "owner_name": owner.name} for name, owner in chosen.items()]
    bulk.insert(ManagedNamespace, rows, prefix=prefix, enforced=is_enforcing() or _has_enforced())
    ids = dict(_ids(list(chosen)))
    return [ids[name] for name in chosen]


@prepared
def _ids(wanted: Argument) -> QuerySet[ManagedNamespace, tuple[str, int]]:
    return ManagedNamespace.objects.filter(name__in=wanted).values_list("name", "pk")


def reserve(prefix: str, owner: Owner, known: str = "") -> ManagedNamespace:
    return ManagedNamespace.objects.get(pk=reserve_many(prefix, [owner], known)[0])


def recover(record: ManagedNamespace, cr: Object) -> None:
    """Take the name that the CR knows, if it has changed since the backup. A site that only warned goes on so."""
    if annotations_of(cr).get(metadata.ADMISSION) == "warn" and not _has_enforced():
        _only_warn(record)
    known = known_name(cr, record.prefix)
    if _is_available(record.prefix, known):
        _rename(record, known)


def claim(record: ManagedNamespace, live: Object) -> None:
    """Take the name of a namespace that is proven to be this owner's, even from one who has reserved it."""
    if record.uid or is_terminating(live):
        return
    if other := ManagedNamespace.objects.filter(name=name_of(live)).exclude(pk=record.pk).first():
        move_on(other)
    _only_warn(record)  # what runs there was made under other rules, as after an upgrade
    record.name, record.uid, record.state = name_of(live), uid_of(live), State.READY
    record.save(update_fields=["name", "uid", "state"])


def _rename(record: ManagedNamespace, name: str) -> None:
    record.name, record.uid, record.state = name, "", State.ABSENT
    record.save(update_fields=["name", "uid", "state"])


def known_name(item: Object, prefix: str) -> str:
    """The name of an owner's namespace according to its CR, or to any of its namespaces."""
    return annotations_of(item).get(metadata.namespace_annotation(prefix), "")


def move_on(record: ManagedNamespace) -> None:
    """Give up a name that someone else uses in the cluster, for the next free one."""
    candidates = list(itertools.islice(names.namespace_names(record.prefix, record.owner_name), 100))
    later = candidates[candidates.index(record.name) + 1 :] if record.name in candidates else candidates
    _rename(record, next(filter(_is_free, later)))


def _is_ours(record: ManagedNamespace, plan: NamespacePlan, live: Object) -> bool:
    if uid_of(live) == record.uid and plan.want is not DesiredState.GONE and Owner.of(live) in (None, record.owner):
        return True  # the very one we made: labels that were stripped off are put back
    # A namespace that was left behind is not inherited by another account of the same name.
    subs = {annotations_of(item).get(metadata.SUB) for item in (live, plan.namespace)} - {None}
    return record.owner.has_marked(live) and (len(subs) < 2 or uid_of(live) == record.uid)


def converge(cluster: ClusterClient, record: ManagedNamespace, plan: NamespacePlan) -> None:
    """Bring a namespace to the wanted state, and note on `record` (without saving it) how far that got."""
    live = cluster.get(kinds.NAMESPACE, record.name)
    if live and not _is_ours(record, plan, live):
        if crownlabs.made_for(live) == record.owner and not Owner.of(live):
            raise NotTakenOver(kinds.NAMESPACE, record.name)
        if plan.want is DesiredState.OPEN:
            raise NameTaken(record)
        live = None

    if not live:
        _note(record, State.ABSENT, None)
        if plan.want is DesiredState.OPEN:
            live = cluster.create(kinds.NAMESPACE, plan.namespace)
            record.uid = uid_of(live)
            for item in plan.contents:
                apply.converge(cluster, item, None)
            _note(record, State.READY, live)
        return

    record.uid = uid_of(live)
    if not plan.granted:
        _lock_out(cluster, plan)
    if is_terminating(live):
        _note(record, State.DELETING, live)
    elif (
        plan.want is DesiredState.GONE
        or record.discarded
        or (plan.want is DesiredState.IDLE and _vacate(cluster, plan, live))
    ):
        cluster.delete(kinds.NAMESPACE, live)
        _note(record, State.DELETING, live)
    else:
        lacked, lacks = (metadata.NO_HOURS_FOR in annotations_of(one) for one in (live, plan.namespace))
        _retire(cluster, plan, apply.converge(cluster, plan.namespace, live))
        for item in (*plan.guards, *plan.granted):
            apply.ensure(cluster, item)
        if plan.want is DesiredState.FROZEN:
            cluster.stop_pods(record.name)
        elif record.state == State.FROZEN or (lacked and not lacks):
            cluster.wake_workloads(record.name)
        _note(record, State.FROZEN if plan.want is DesiredState.FROZEN else State.READY, live)


def _lock_out(cluster: ClusterClient, plan: NamespacePlan) -> None:
    for binding in plan.bindings:
        apply.remove(cluster, binding)


def _retire(cluster: ClusterClient, plan: NamespacePlan, live: Object) -> None:
    """Where guards of our own layout are left, so is its Pod Security level. Anywhere else that is an admin's."""
    for unwanted in plan.retired:
        kind = kinds.BY_NAME[unwanted["kind"]]
        guard = cluster.get(kind, name_of(unwanted), namespace_of(unwanted))
        if guard and Owner.of(guard) == Owner.of(unwanted):
            has, keeps = (pod_security().items() <= kinds.labels_of(one).items() for one in (live, plan.namespace))
            if has and not keeps:
                live = cluster.patch(kinds.NAMESPACE, live, {"metadata": {"labels": dict.fromkeys(pod_security())}})
            cluster.delete(kind, guard)


def _vacate(cluster: ClusterClient, plan: NamespacePlan, live: Object) -> bool:
    """Lock the owner out of an empty namespace, and say whether it is still empty now that they cannot add to it.

    What only a look finds is noted in the plan's namespace, so that a dry run does not ask for the look again.
    """
    notes = plan.namespace["metadata"]["annotations"]
    looked = time_or_none(annotations_of(live).get(metadata.IN_USE_AT))
    if looked and timezone.now() - looked < LOOK_AGAIN:
        notes[metadata.IN_USE_AT] = timestamp(looked)
        return False
    if not _counts_nothing(cluster, plan):
        return False
    if not cluster.holds_nothing(name_of(live)):
        notes[metadata.IN_USE_AT] = timestamp(timezone.now())
        return False
    _lock_out(cluster, plan)
    return _counts_nothing(cluster, plan) and cluster.holds_nothing(name_of(live))


def _counts_nothing(cluster: ClusterClient, plan: NamespacePlan) -> bool:
    """The quota's count is the cheap test. It can miss a new object for minutes, so a real look has the last word."""
    wanted = plan.guards[0]
    quota = cluster.get(kinds.RESOURCE_QUOTA, name_of(wanted), namespace_of(wanted)) or {}
    used = quota.get("status", {}).get("used", {})
    counted = bool(used) and used.keys() >= NAMESPACE_LIMITS.keys() & wanted["spec"]["hard"].keys()
    built_in = _BUILT_IN | ({"secrets": "1"} if settings.PORTAL_DRIVE_CLASS else {})
    if settings.PORTAL_CROWNLABS:  # the drive's mirror
        built_in |= {"requests.storage": crownlabs.MIRROR_SIZE, "persistentvolumeclaims": "1"}
    return counted and all(amount in ("0", built_in.get(key)) for key, amount in used.items())


def _note(record: ManagedNamespace, state: State, live: Object | None) -> None:
    record.state, record.uid = state, uid_of(live) if live else ""
    record.deleting_since = clean_time("", live["metadata"].get("deletionTimestamp")) if live else None
    conditions = (live or {}).get("status", {}).get("conditions") or []
    messages = [one["message"] for one in conditions if one["type"] in _BLOCKING and one["status"] == "True"]
    if live and is_terminating(live):  # no condition tells of the namespace's own
        own = [*live["metadata"].get("finalizers", ()), *live.get("spec", {}).get("finalizers", ())]
        if others := [name for name in own if name != "kubernetes"]:
            messages.append(f"The namespace has finalizers remaining: {', '.join(others)}")
    record.blocker = " ".join(f"{message}." for message in messages)


def has_foreign_finalizer(record: ManagedNamespace) -> bool:
    """Kubernetes' own, such as that of a volume in use, are part of every deletion and go by themselves."""
    lists = re.findall(r"finalizers remaining: (.*?)\.(?: |$)", record.blocker)
    return any(not _OWN_FINALIZER.match(name) for listed in lists for name in listed.split(", "))


def observed(record: ManagedNamespace) -> dict[str, object]:
    """The fields that `converge` sets."""
    return {name: getattr(record, name) for name in ("state", "uid", "deleting_since", "blocker")}


def name_annotations(row: Resource) -> dict[str, str | None]:
    """What `recover` reads."""
    mode = {} if all(record.enforced for record in row.namespaces) else {metadata.ADMISSION: "warn"}
    return {**mode, **{metadata.namespace_annotation(record.prefix): record.name for record in row.namespaces}}


def deletion_annotations(row: Resource) -> dict[str, str | None]:
    return {metadata.DELETED_AT: timestamp(row.deleted_at), metadata.PURGE_AFTER: timestamp(row.purge_after)}


OVERDUE = timedelta(minutes=10)
