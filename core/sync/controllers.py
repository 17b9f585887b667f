"""What the engine needs to know about a kind of resource, and the registry of kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Generic

from django.db.models import QuerySet

from core.errors import Refused
from core.keycloak.client import Keycloak
from core.kube.client import Cluster
from core.kube.kinds import Kind, Object
from core.kube.marks import Owner
from core.sync.merge import Spec
from core.sync.visits import Crew, R, Steps, Visit

__all__ = ["Controller", "Steps", "of", "register", "registered"]


class Controller(ABC, Generic[R]):
    model: type[R]
    kind: ClassVar[Kind]
    blank: ClassVar[Spec]  # the spec of a CR that says nothing
    readers: ClassVar[Mapping[str, Callable[[Any], Any]]]  # per field: the CR's value, checked and reshaped
    refused_status: ClassVar[Object]  # the status of a CR that we cannot adopt
    by_entry: ClassVar[tuple[str, ...]] = ()  # fields of which a file may own single entries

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

    @abstractmethod
    def store(self, row: R, spec: Spec, *, recovering: bool = False) -> list[str]:
        """Make the row's spec equal to this one, through the services. Returns a note on anything declined."""

    @abstractmethod
    def recover(self, row: R, annotations: Mapping[str, str]) -> None:
        """Take from a CR's annotations what the CRD has no field for."""

    @abstractmethod
    def converge(self, cluster: Cluster, row: R, steps: Steps) -> None:
        """Make the owner's objects match, noting what is seen on `row.namespaces`. Never uses the database."""

    def converge_quota(self, cluster: Cluster, row: R) -> bool:
        """The same for a row that is due only because its quota changed. False if that takes a whole pass."""
        return False

    def introduce(self, crew: Crew, keycloak: Keycloak, visits: list[Visit[R]]) -> None:
        """Keycloak work that is best done before a row's first CR is written."""
        return

    @abstractmethod
    def sync_keycloak(self, crew: Crew, keycloak: Keycloak, visits: list[Visit[R]]) -> None:
        """Faults go into each visit's steps. One that is not `exchanged` may lose rights, but gains none."""

    @abstractmethod
    def keycloak_drift(self, keycloak: Keycloak) -> list[R]:
        """The rows whose roles in Keycloak are not what they should be. Reads only."""

    @abstractmethod
    def status(self, row: R, *, healthy: bool, subscriptions: dict[str, str]) -> Object: ...

    def warnings(self, row: R, cr: Object) -> list[tuple[str, str]]:
        """Reasons and messages for Events about things that do not fail the pass."""
        return []

    def settle(self, row: R) -> None:
        """Database work that follows from what a pass saw."""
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

    def fit_status(self, row: R | None, cr: Object, status: Object) -> Object:
        """Our status in the shape that this CR's CRD demands."""
        return status

    def read(self, cr: Object) -> tuple[Spec, list[str]]:
        """The acceptable fields of a CR's spec, and what is wrong with the others."""
        spec, problems = {}, []
        for name, reader in self.readers.items():
            value = (cr.get("spec") or {}).get(name)
            try:
                spec[name] = reader(value)
            except Refused as refusal:
                problems.append(f"spec.{refusal.field or name}: {refusal.message}")
        return spec, problems


_registry: dict[str, Controller[Any]] = {}


def register(controller: Controller[Any]) -> None:
    _registry[controller.model.kind] = controller


def registered() -> list[Controller[Any]]:
    """In the order of registration, which puts workspaces before the tenants that name them."""
    return list(_registry.values())


def of(kind: str) -> Controller[Any] | None:
    return _registry.get(kind)
