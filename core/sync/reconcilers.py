"""What the sync engine needs to know about each kind of row that it reconciles, and the registry of those kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Generic, TypeVar

from django.db.models import QuerySet

from core.errors import Fault, Refused
from core.keycloak.client import Keycloak
from core.kube.cache import ClusterCache
from core.kube.client import Client, ClusterClient
from core.kube.dry_run import PlannedChange
from core.kube.kinds import Kind, Object, name_of
from core.kube.metadata import Owner
from core.sync import cr_fallback
from core.sync.batch import Batch, BatchItem, Steps
from core.sync.merge import Spec
from core.sync.models import ManagedNamespace, Queued, Resource
from core.sync.namespaces import NamespacePlan

R = TypeVar("R", bound=Resource)


@dataclass
class ReconcileResult:
    faults: list[Fault] = field(default_factory=list)  # try again after a back-off
    problems: list[str] = field(default_factory=list)  # nothing more to try until someone edits the CR
    waiting: bool = False  # look again later; nothing is wrong
    again_at: datetime | None = None  # in step now, but something falls due then

    @property
    def raced(self) -> bool:
        """Someone wrote between our read and our write, and nothing else went wrong."""
        return bool(self.faults) and all(fault.raced for fault in self.faults)


@dataclass(frozen=True)
class ParsedCR:
    """A CR, as far as we can accept it."""

    serial: int | None
    spec: Spec  # only the acceptable fields
    gitops: list[str] | None
    problems: list[str]
    extras: dict[str, Any]  # attributes of the row that only the CR sets


class Reconciler:
    """The engine runs it for each row of its model that is due. Add-ons subclass `ClusterOwnedReconciler`."""

    model: type[Any]  # a `Queued`

    def run(self, pk: int, still_leased: Callable[[], None]) -> ReconcileResult:
        """Reconcile one row, under its lease. Give `still_leased` to the `Client`."""
        raise NotImplementedError

    def watched(self) -> dict[Kind, dict[str, str]]:
        """The kinds to follow, with the list query for each. One that the cluster does not serve is waited for."""
        return {}

    def notice(self, kind: Kind, item: Object, *, deleted: bool) -> None:
        """A watched object has changed: mark due whatever that concerns. No network calls."""
        return

    def notice_all(self, changes: list[tuple[Kind, Object, bool]]) -> None:
        """All that has changed in one round of the watcher, each with whether it was deleted."""
        for kind, item, deleted in changes:
            self.notice(kind, item, deleted=deleted)

    def resync(self, client: Client) -> None:
        """Find by list calls what `notice` may have missed. Runs in each drift check, and when a watch starts."""
        return

    def planned(self, client: Client) -> Iterator[tuple[str, PlannedChange]]:
        """For `plan`: what `resync` would lead to, by the name of each row."""
        return iter(())

    def open_plan(self, namespace: ManagedNamespace) -> NamespacePlan | None:
        """What a namespace that one of its rows owns should hold. None if that row gives nobody access."""
        return None


class NamespaceReconciler(Reconciler, ABC):
    """For rows that own a namespace and have no CR. The watcher, the drift check and the brake cover them too."""

    owner_field: ClassVar[str]  # the column that has a row's name as an `Owner`

    def named(self, names: Collection[str] | QuerySet[Any, Any]) -> QuerySet[Any]:
        return self.model.objects.filter(**{f"{self.owner_field}__in": names})

    @abstractmethod
    def run_batch(self, pks: list[int], still_leased: Callable[[], None]) -> dict[int, ReconcileResult]:
        """In place of `run`."""

    @abstractmethod
    def differences(self, cache: ClusterCache, names: list[str]) -> Iterator[tuple[str, Any, list[PlannedChange]]]:
        """Each owner's name, its row or None, and what a reconcile or an adoption would do."""

    @abstractmethod
    def repair(self, row: Any, *, bulk: bool) -> None:
        """Ask for a reconcile that trusts nothing it remembers."""

    @abstractmethod
    def adopt(self, client: Client, namespace: str) -> None:
        """Give a row to a namespace that has none."""


class ResourceReconciler(Reconciler, ABC, Generic[R]):
    """For tenants and workspaces. In place of `run`, `reconcile_steps` takes a whole batch through these methods."""

    model: type[R]
    kind: ClassVar[Kind]
    blank: ClassVar[Spec]  # the spec of a CR that says nothing
    readers: ClassVar[Mapping[str, Callable[[Any], Any]]]  # per field: the CR's value, checked and reshaped
    refused_status: ClassVar[Object]  # the status of a CR that we cannot adopt
    by_entry: ClassVar[tuple[str, ...]] = ()  # fields of which a file may own single entries
    extra_fields: ClassVar[tuple[str, ...]] = ()  # the fields of the CR's spec that `extras` reads

    @abstractmethod
    def rows(self) -> QuerySet[R]:
        """All rows, with whatever the other methods read already fetched."""

    @abstractmethod
    def spec(self, row: R) -> Spec:
        """The row's spec, in the shape for merging."""

    @abstractmethod
    def manifest(self, row: R, live: Object | None = None) -> Object:
        """The CR as it should be. `live` is there to carry over unknown fields from inside lists."""

    @abstractmethod
    def adopt(self, name: str, item: Object) -> R:
        """Make a bare row for a CR, or for a deleted owner's namespace, from its name and annotations."""

    def adopt_many(self, crs: Sequence[tuple[Object, ParsedCR]]) -> list[R]:
        """Make whole rows, marked as due, for acceptable CRs that have no past. Those left out go through `adopt`."""
        return []

    @abstractmethod
    def store(self, row: R, spec: Spec, *, recovering: bool = False) -> list[str]:
        """Make the row's spec equal to this one, through the services. Returns a note on anything declined."""

    @abstractmethod
    def recover(self, row: R, annotations: Mapping[str, str]) -> None:
        """Take from a CR's annotations what the CRD has no field for."""

    def recover_entries(self, row: R, annotations: Mapping[str, str]) -> None:
        """The same for what they say of entries in the spec. It runs after `store`, so that those are there."""
        return

    @abstractmethod
    def converge(self, cluster: ClusterClient, row: R, steps: Steps) -> None:
        """Make the owner's objects match, noting what is seen on `row.namespaces`. Never uses the database."""

    def plans(self, row: R) -> list[NamespacePlan]:
        """What each of the owner's namespaces should hold, as far as the database can tell."""
        return []

    def open_plan(self, namespace: ManagedNamespace) -> NamespacePlan | None:
        row = self.rows().filter(name=namespace.owner_name).first()
        plans = self.plans(row) if row and row.active else []
        return next((plan for plan in plans if name_of(plan.namespace) == namespace.name), None)

    def converge_quota(self, cluster: ClusterClient, row: R) -> bool:
        """The same for a row that is due only because its quota changed. False if that takes a whole reconcile."""
        return False

    def write_quota(self, cluster: Client, row: R) -> bool:
        """`converge_quota` for a quota that is known to differ, so that it need not be read first."""
        return False

    def cluster_scoped(self, row: R) -> list[Object]:
        """Objects besides its namespaces that are still there when someone has deleted the row's CR."""
        return []

    def distrust(self, row: R) -> None:
        """The row was deleted since its backup, so no CR says what else was taken from it. Runs inside `writing`."""
        return

    def prepare_keycloak(self, batch: Batch, keycloak: Keycloak, items: list[BatchItem[R]]) -> None:
        """Keycloak work that is best done before a row's first CR is written."""
        return

    @abstractmethod
    def sync_keycloak(self, batch: Batch, keycloak: Keycloak, items: list[BatchItem[R]]) -> None:
        """Faults go into each item's steps. One that is not `cr_synced` may lose rights, but gains none."""

    @abstractmethod
    def keycloak_drift(self, keycloak: Keycloak) -> list[R]:
        """The rows whose roles in Keycloak are not what they should be. Reads only."""

    @abstractmethod
    def status(self, row: R, *, healthy: bool, subscriptions: dict[str, str]) -> Object: ...

    def warnings(self, row: R, cr: Object) -> list[tuple[str, str]]:
        """Reasons and messages for Events about things that do not fail the reconcile."""
        return []

    def settle(self, row: R) -> None:
        """Database work that follows from what a reconcile saw."""
        return

    def prerequisites(self, cr: Object) -> list[Owner]:
        """Who must be taken over from the CrownLabs operator before this CR."""
        return []

    def inherit(self, row: R, cr: Object, own: list[tuple[Kind, Object]], *, is_new: bool) -> None:
        """Database work that follows from taking these objects over from the CrownLabs operator."""
        return

    def extras(self, cr: Object) -> dict[str, Any]:
        """Attributes of the row that only its CR sets. Raises `Refused`."""
        return {}

    def fit_spec(self, cr: Object, spec: Spec) -> Spec:
        """What a CR says, given that its CRD may lack some of our fields."""
        return spec

    def withheld(self, cr: Object) -> list[str]:
        """The fields that this CR leaves blank on purpose. Applying it, as from an export, does not empty them."""
        return []

    def fit_status(self, row: R | None, cr: Object, status: Object) -> Object:
        """Our status in the shape that this CR's CRD demands."""
        return status

    def read(self, cr: Object) -> tuple[Spec, list[str]]:
        """The acceptable fields of a CR's spec, and what is wrong with the others."""
        spec, problems, readers = {}, [], self.readers
        try:
            given = cr_fallback.spec_of(cr)
        except Refused as refusal:
            problems.append(f"{refusal.field}: {refusal.message}")
            given = cr.get("spec") or {}
            readers = {name: reader for name, reader in readers.items() if name not in cr_fallback.FIELDS}
        for name, reader in readers.items():
            try:
                spec[name] = reader(given.get(name))
            except Refused as refusal:
                problems.append(f"spec.{refusal.field or name}: {refusal.message}")
        return spec, problems


_registry: dict[str, Reconciler] = {}


def register(reconciler: Reconciler) -> None:
    _registry[reconciler.model.kind] = reconciler


def registered() -> list[Reconciler]:
    return list(_registry.values())


def of_resources() -> list[ResourceReconciler]:
    """In the order of registration, which puts workspaces before the tenants that name them."""
    return [one for one in _registry.values() if isinstance(one, ResourceReconciler)]


def of_namespaces() -> list[NamespaceReconciler]:
    return [one for one in _registry.values() if isinstance(one, NamespaceReconciler)]


def of(kind: str) -> Reconciler | None:
    return _registry.get(kind)


def queued_models() -> list[type[Queued]]:
    """Every model whose rows are entries in the queue."""
    return [one.model for one in _registry.values()]
