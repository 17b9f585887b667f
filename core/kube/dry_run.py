"""A dry run: the real reconciler, with a client that reads from a cache and only notes what it would write.

This is how the watcher tells drift from our own writes, how the drift check needs no read per object, and how `plan`
knows what would change.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from core.kube import kinds
from core.kube.cache import ClusterCache
from core.kube.kinds import Kind, Object, key_of
from core.kube.manifests import QUOTA_NAMES
from core.kube.metadata import Owner


@dataclass(frozen=True)
class PlannedChange:
    verb: str  # create, change, overwrite, delete; adopt, import, merge (into the database); release, refuse, report
    kind: str
    name: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.kind} {self.name}" + (f" ({self.detail})" if self.detail else "")


def _paths(patch: Object, depth: int = 3) -> Iterable[str]:
    for key, value in patch.items():
        if depth > 1 and isinstance(value, dict) and value:
            yield from (f"{key}.{rest}" for rest in _paths(value, depth - 1))
        else:
            yield key


class DryRunClient:
    """A `ClusterClient` that reads from a cache and writes to a list."""

    def __init__(self, cache: ClusterCache) -> None:
        self.cache = cache
        self.changes: list[PlannedChange] = []

    def note(self, verb: str, kind: Kind, item: Object, detail: str = "") -> None:
        change = PlannedChange(verb, kind.name, key_of(item), detail)
        if change not in self.changes:
            self.changes.append(change)

    def get(self, kind: Kind, name: str, namespace: str = "") -> Object | None:
        return self.cache.get(kind, name, namespace)

    def owned(self, kind: Kind, owner: Owner, namespace: str = "") -> list[Object]:
        return self.cache.owned(kind, owner, namespace)

    def create(self, kind: Kind, item: Object) -> Object:
        self.note("create", kind, item)
        return item

    def patch(self, kind: Kind, live: Object, patch: Object, subresource: str = "") -> Object:
        self.note("change", kind, live, ", ".join(_paths(patch)))
        return live

    def delete(self, kind: Kind, live: Object) -> None:
        self.note("delete", kind, live)

    def wake_workloads(self, namespace: str) -> None:
        return

    def holds_nothing(self, namespace: str) -> bool:
        """Asked only when the quota counts nothing, which is all that a cache knows."""
        return True

    def stop_pods(self, namespace: str) -> None:
        """Pods are not cached, but the namespace's quota counts them."""
        for quota in (self.get(kinds.RESOURCE_QUOTA, name, namespace) for name in QUOTA_NAMES.values()):
            if quota and quota.get("status", {}).get("used", {}).get("pods", "0") != "0":
                self.note("delete", kinds.POD, kinds.POD.new("*", namespace))
