"""A copy of the cluster made from list calls, and a rehearsal of a pass against it.

Running the real reconciler on a rehearsal is how the watcher tells drift from our own echo, how the full pass needs no
read per object, and how `plan` knows what would change. Nothing is ever written on the strength of a mirror.
"""

import json
import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from core.kube import crownlabs, kinds
from core.kube.kinds import Kind, Object, name_of, namespace_of
from core.kube.manifests import QUOTA_NAMES
from core.kube.marks import Owner

_Key = tuple[str, str]


class Mirror:
    """Objects are kept as JSON text, a fraction of the size of the same dictionaries."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._objects: dict[Kind, dict[_Key, str]] = defaultdict(dict)
        self._by_owner: dict[tuple[Kind, Owner], set[_Key]] = defaultdict(set)
        self._by_heir: dict[Owner, set[tuple[Kind, _Key]]] = defaultdict(set)

    def get(self, kind: Kind, name: str, namespace: str = "") -> Object | None:
        with self._lock:
            text = self._objects[kind].get((namespace, name))
        return json.loads(text) if text else None

    def keys(self, kind: Kind) -> list[_Key]:
        """The namespace and name of each object of this kind."""
        with self._lock:
            return list(self._objects[kind])

    def owned(self, kind: Kind, owner: Owner, namespace: str = "") -> list[Object]:
        with self._lock:
            keys = sorted(self._by_owner.get((kind, owner), ()))
            return [json.loads(self._objects[kind][key]) for key in keys if namespace in ("", key[0])]

    def inherited(self, owner: Owner) -> list[tuple[Kind, Object]]:
        """What the CrownLabs operator made for this owner, and still holds."""
        with self._lock:
            found = sorted(self._by_heir.get(owner, ()), key=lambda entry: (entry[1], entry[0].name))
            return [(kind, json.loads(self._objects[kind][key])) for kind, key in found]

    def owners(self, kind: Kind) -> set[Owner]:
        with self._lock:
            return {owner for owned_kind, owner in self._by_owner if owned_kind == kind}

    def put(self, kind: Kind, item: Object) -> Object | None:
        """Store an object, and return the one it replaces."""
        item["metadata"].pop("managedFields", None)
        key = (namespace_of(item), name_of(item))
        with self._lock:
            previous = self.drop(kind, *key)
            self._objects[kind][key] = json.dumps(item, separators=(",", ":"))
            if owner := Owner.of(item):
                self._by_owner[kind, owner].add(key)
            if heir := crownlabs.heir(item):
                self._by_heir[heir].add((kind, key))
        return previous

    def drop(self, kind: Kind, namespace: str, name: str) -> Object | None:
        with self._lock:
            previous = self.get(kind, name, namespace)
            self._objects[kind].pop((namespace, name), None)
            if previous and (owner := Owner.of(previous)):
                self._by_owner[kind, owner].discard((namespace, name))
                if not self._by_owner[kind, owner]:
                    del self._by_owner[kind, owner]
            if previous and (heir := crownlabs.heir(previous)):
                self._by_heir[heir].discard((kind, (namespace, name)))
        return previous


@dataclass(frozen=True)
class Change:
    verb: str  # create, change, delete; adopt, import, merge (into the database); release, refuse or report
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


class Rehearsal:
    """A `Cluster` that reads from a mirror and writes to a list."""

    def __init__(self, mirror: Mirror) -> None:
        self.mirror = mirror
        self.changes: list[Change] = []

    def note(self, verb: str, kind: Kind, item: Object, detail: str = "") -> None:
        change = Change(verb, kind.name, f"{namespace_of(item)}/{name_of(item)}".lstrip("/"), detail)
        if change not in self.changes:
            self.changes.append(change)

    def get(self, kind: Kind, name: str, namespace: str = "") -> Object | None:
        return self.mirror.get(kind, name, namespace)

    def owned(self, kind: Kind, owner: Owner, namespace: str = "") -> list[Object]:
        return self.mirror.owned(kind, owner, namespace)

    def create(self, kind: Kind, item: Object) -> Object:
        self.note("create", kind, item)
        return item

    def patch(self, kind: Kind, live: Object, patch: Object, subresource: str = "") -> Object:
        self.note("change", kind, live, ", ".join(_paths(patch)))
        return live

    def delete(self, kind: Kind, live: Object) -> None:
        self.note("delete", kind, live)

    def holds_nothing(self, namespace: str) -> bool:
        """Asked only when the quota counts nothing, which is all that a mirror knows."""
        return True

    def stop_pods(self, namespace: str) -> None:
        """Pods are not mirrored, but the namespace's quota counts them."""
        for quota in (self.get(kinds.RESOURCE_QUOTA, name, namespace) for name in QUOTA_NAMES.values()):
            if quota and quota.get("status", {}).get("used", {}).get("pods", "0") != "0":
                self.note("delete", kinds.POD, kinds.POD.new("*", namespace))
