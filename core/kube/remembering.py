"""A client that reads a namespace and each binding at most once, and can start from what an earlier reconcile left.

That is safe because every write names the version that it expects. If the cluster has moved on, the write fails with
409 and the reconcile starts over, knowing nothing.
"""

import base64
import zlib
from collections.abc import Mapping

import msgspec

from core.kube import kinds
from core.kube.client import Client
from core.kube.kinds import Kind, Object, name_of

_KINDS = (kinds.NAMESPACE, kinds.ROLE_BINDING)


class RememberingClient(Client):
    """For one namespace, with its bindings. With `known`, what that lacks is taken to be absent."""

    def __init__(self, shared: Client, known: Mapping[str, Object] | None) -> None:
        super().__init__(shared.before_write)
        self._pause = shared._pause
        self.is_blind = known is not None
        self.has_written = False
        self._objects: dict[str, Object | None] = dict(known or {})

    @property
    def known(self) -> dict[str, Object]:
        return {key: item for key, item in self._objects.items() if item}

    def get(self, kind: Kind, name: str, namespace: str = "") -> Object | None:
        if kind not in _KINDS:
            return super().get(kind, name, namespace)
        if _key(kind, name) not in self._objects and not self.is_blind:
            self._keep(kind, name, super().get(kind, name, namespace))
        return self._objects.get(_key(kind, name))

    def create(self, kind: Kind, item: Object) -> Object:
        self.has_written = True
        self._keep(kind, name_of(item), made := super().create(kind, item))
        return made

    def patch(self, kind: Kind, live: Object, patch: Object, subresource: str = "") -> Object:
        self.has_written = True
        self._keep(kind, name_of(live), changed := super().patch(kind, live, patch, subresource))
        return changed

    def delete(self, kind: Kind, live: Object) -> None:
        self.has_written = True
        super().delete(kind, live)
        self._keep(kind, name_of(live), None)

    def _keep(self, kind: Kind, name: str, item: Object | None) -> None:
        if item:
            item["metadata"].pop("managedFields", None)
        if kind in _KINDS:
            self._objects[_key(kind, name)] = item


def pack(known: Mapping[str, Object]) -> str:
    """As short text. To store them as JSON costs PostgreSQL a third of what writing them costs the API server."""
    return base64.b64encode(zlib.compress(msgspec.json.encode(known), 1)).decode()


def unpack(text: str) -> dict[str, Object]:
    return msgspec.json.decode(zlib.decompress(base64.b64decode(text)))


def _key(kind: Kind, name: str) -> str:
    return f"{kind.name}/{name}"
