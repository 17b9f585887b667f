"""A copy of the cluster's objects, made from list calls. It can lag, so nothing is ever written on its word alone."""

import threading
from collections import defaultdict

import msgspec

from core.kube import crownlabs
from core.kube.kinds import Kind, Object, name_of, namespace_of
from core.kube.metadata import Owner

_Key = tuple[str, str]


class ClusterCache:
    """Objects are kept as JSON text, a fraction of the size of the same dictionaries."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._objects: dict[Kind, dict[_Key, str]] = defaultdict(dict)
        self._by_owner: dict[tuple[Kind, Owner], set[_Key]] = defaultdict(set)
        self._by_made_for: dict[Owner, set[tuple[Kind, _Key]]] = defaultdict(set)

    def get(self, kind: Kind, name: str, namespace: str = "") -> Object | None:
        with self._lock:
            text = self._objects[kind].get((namespace, name))
        return msgspec.json.decode(text) if text else None

    def keys(self, kind: Kind) -> list[_Key]:
        """The namespace and name of each object of this kind."""
        with self._lock:
            return list(self._objects[kind])

    def owned(self, kind: Kind, owner: Owner, namespace: str = "") -> list[Object]:
        with self._lock:
            keys = sorted(self._by_owner.get((kind, owner), ()))
            return [msgspec.json.decode(self._objects[kind][key]) for key in keys if namespace in ("", key[0])]

    def inherited(self, owner: Owner) -> list[tuple[Kind, Object]]:
        """What the CrownLabs operator made for this owner, and still holds."""
        with self._lock:
            found = sorted(self._by_made_for.get(owner, ()), key=lambda entry: (entry[1], entry[0].name))
            return [(kind, msgspec.json.decode(self._objects[kind][key])) for kind, key in found]

    def owners(self, kind: Kind) -> set[Owner]:
        with self._lock:
            return {owner for owned_kind, owner in self._by_owner if owned_kind == kind}

    def put(self, kind: Kind, item: Object) -> Object | None:
        """Store an object, and return the one it replaces."""
        item["metadata"].pop("managedFields", None)
        key = (namespace_of(item), name_of(item))
        with self._lock:
            previous = self.drop(kind, *key)
            self._objects[kind][key] = msgspec.json.encode(item).decode()
            if owner := Owner.of(item):
                self._by_owner[kind, owner].add(key)
            if made_for := crownlabs.made_for(item):
                self._by_made_for[made_for].add((kind, key))
        return previous

    def drop(self, kind: Kind, namespace: str, name: str) -> Object | None:
        with self._lock:
            previous = self.get(kind, name, namespace)
            self._objects[kind].pop((namespace, name), None)
            if previous and (owner := Owner.of(previous)):
                self._by_owner[kind, owner].discard((namespace, name))
                if not self._by_owner[kind, owner]:
                    del self._by_owner[kind, owner]
            if previous and (made_for := crownlabs.made_for(previous)):
                self._by_made_for[made_for].discard((kind, (namespace, name)))
        return previous
