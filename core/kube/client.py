"""What reconcilers ask of the cluster, and the client that really does it."""

import threading
from collections.abc import Callable, Sequence
from typing import Protocol

from core.kube import inspection, stalled
from core.kube.kinds import CLAIM, CRD, NAMESPACE, POD, Kind, Object, labels_of, name_of, namespace_of, uid_of
from core.kube.metadata import Owner
from core.kube.pods import STOP_SECONDS
from core.kube.rest import KubeError, RestClient


class ClusterClient(Protocol):
    """What a reconciler needs. `Client` does it; `DryRunClient` only notes what would be done."""

    def get(self, kind: Kind, name: str, namespace: str = "") -> Object | None: ...
    def owned(self, kind: Kind, owner: Owner, namespace: str = "") -> list[Object]: ...
    def create(self, kind: Kind, item: Object) -> Object: ...
    def patch(self, kind: Kind, live: Object, patch: Object, subresource: str = "") -> Object: ...
    def delete(self, kind: Kind, live: Object) -> None: ...
    def stop_pods(self, namespace: str) -> None: ...
    def wake_workloads(self, namespace: str) -> None: ...
    def holds_nothing(self, namespace: str) -> bool: ...


class Client(RestClient):
    def owned(self, kind: Kind, owner: Owner, namespace: str = "") -> list[Object]:
        """From the API server's cache, or etcd would read every such object. The watcher sees what that misses."""
        return self._cached(kind, owner.selector, namespace)

    def _cached(self, kind: Kind, selector: str, namespace: str) -> list[Object]:
        query = {"labelSelector": selector, "resourceVersion": "0"}
        return self.request("GET", kind.path(namespace=namespace), query=query)["items"]

    def stop_pods(self, namespace: str) -> None:
        if self.request("GET", POD.path(namespace=namespace), query={"limit": "1"})["items"]:
            self.stop_pods_but(namespace, [])

    def stop_pods_but(self, namespace: str, spared: list[Object]) -> None:
        query = {"fieldSelector": ",".join(f"metadata.name!={name_of(pod)}" for pod in spared)} if spared else None
        self.request("DELETE", POD.path(namespace=namespace), {"gracePeriodSeconds": STOP_SECONDS}, query)

    def stop_pod(self, pod: Object) -> bool:
        """Delete this very pod, and say whether it was still there. The portal's right is `deletecollection`."""
        options = {
            "gracePeriodSeconds": STOP_SECONDS,
            "preconditions": {"uid": uid_of(pod)},
            "propagationPolicy": "Orphan",  # or the claim of a generic ephemeral volume would go with it
        }
        path, query = POD.path(namespace=namespace_of(pod)), {"fieldSelector": f"metadata.name={name_of(pod)}"}
        try:
            return bool(self.request("DELETE", path, options, query).get("items"))
        except KubeError as error:
            if error.raced:
                return False
            raise

    def wake_workloads(self, namespace: str) -> None:
        stalled.wake(self, namespace)

    def holds_nothing(self, namespace: str) -> bool:
        return inspection.holds_nothing(self, namespace)


class BatchClient(Client):
    """For one step of a batch: reads once what all of its rows would read.

    To list one owner's objects, the API server goes through everyone's. So they are listed for all `owners` together.
    """

    def __init__(self, client: Client, owners: Sequence[Owner]) -> None:
        super().__init__(client.before_write, rows=client._dead_after)
        self._pause = client._pause
        self._labels = {owner: owner.selector.partition("=")[::2] for owner in owners}
        self._reading = threading.Lock()
        self._crds: dict[str, Object | None] = {}
        self._lists: dict[tuple[Kind, str, str], list[Object]] = {}

    def get(self, kind: Kind, name: str, namespace: str = "") -> Object | None:
        if kind is not CRD:
            return super().get(kind, name, namespace)
        with self._reading:
            if name not in self._crds:
                self._crds[name] = super().get(kind, name)
        return self._crds[name]

    def owned(self, kind: Kind, owner: Owner, namespace: str = "") -> list[Object]:
        if len(self._labels) == 1:
            return super().owned(kind, owner, namespace)
        key, value = self._labels[owner]
        with self._reading:
            if (kind, key, namespace) not in self._lists:
                values = ",".join(value for _, value in self._labels.values())
                self._lists[kind, key, namespace] = self._cached(kind, f"{key} in ({values})", namespace)
        return [item for item in self._lists[kind, key, namespace] if labels_of(item)[key] == value]


class NewOwnerClient(Client):
    """For an owner whose CR we have just made or adopted: assumes that nothing of theirs exists, until a 409."""

    def __init__(
        self, before_write: Callable[[], None], own_namespaces: list[str], shared: Client | None = None
    ) -> None:
        """`shared` makes the few reads that are left."""
        super().__init__(before_write)
        self.own_namespaces, self._shared = own_namespaces, shared or Client(before_write)

    def get(self, kind: Kind, name: str, namespace: str = "") -> Object | None:
        is_others = kind is CRD or (kind is NAMESPACE and name not in self.own_namespaces)
        return self._shared.get(kind, name) if is_others else None

    def owned(self, kind: Kind, owner: Owner, namespace: str = "") -> list[Object]:
        """A drive may be left under a name that is no longer the first choice, where no 409 would tell of it."""
        return self._shared.owned(kind, owner, namespace) if kind is CLAIM else []
