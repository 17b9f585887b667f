"""What the engine needs to run rows of any kind, and the registry of add-ons' kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from core.errors import Fault
from core.kube.client import Client
from core.kube.kinds import Kind, Object
from core.sync import controllers
from core.sync.models import Queued


@dataclass
class Outcome:
    faults: list[Fault] = field(default_factory=list)  # try again after a back-off
    problems: list[str] = field(default_factory=list)  # nothing more to try until someone edits the CR
    waiting: bool = False  # look again later; nothing is wrong
    again_at: datetime | None = None  # in step now, but something falls due then

    @property
    def raced(self) -> bool:
        """Someone wrote between our read and our write, and nothing else went wrong."""
        return bool(self.faults) and all(fault.raced for fault in self.faults)


class Reconciler(ABC):
    model: type[Any]  # a `Queued`

    @abstractmethod
    def run(self, pk: int, still_leased: Callable[[], None]) -> Outcome:
        """One pass over one row, under its lease. Give `still_leased` to the `Client`."""

    def watched(self) -> dict[Kind, dict[str, str]]:
        """The kinds to follow, with the list query for each. One that the cluster does not serve is waited for."""
        return {}

    def notice(self, kind: Kind, item: Object, *, deleted: bool) -> None:
        """A watched object has changed: mark due whatever that concerns. No network calls."""
        return

    def survey(self, client: Client) -> None:
        """Find by list calls what `notice` may have missed. Runs in each full pass, and when a watch starts."""
        return


_registry: dict[str, Reconciler] = {}


def register(reconciler: Reconciler) -> None:
    _registry[reconciler.model.kind] = reconciler


def registered() -> list[Reconciler]:
    return list(_registry.values())


def of(kind: str) -> Reconciler | None:
    return _registry.get(kind)


def queued_models() -> list[type[Queued]]:
    """Every model whose rows are entries in the queue."""
    return [*(item.model for item in controllers.registered()), *(item.model for item in registered())]
