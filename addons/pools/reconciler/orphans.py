"""Deleting what `kubectl delete --cascade=orphan` leaves of a pool or a server. A pod would keep its keys for ever.

All that a pool consists of is made with an owner, and the garbage collector takes that reference away. So an orphan is
known by itself, with no help from the database.
"""

from addons.pools import kinds
from core.kube import metadata
from core.kube.client import Client
from core.kube.kinds import (
    NETWORK_POLICY,
    POD,
    ROLE_BINDING,
    Kind,
    Object,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
)

KINDS = (kinds.SERVICE, POD, NETWORK_POLICY, kinds.SERVER)


def is_admitted(client: Client, namespace: str) -> bool:
    """Whether the portal holds its role there."""
    binding = client.get(ROLE_BINDING, kinds.ROLE, namespace)
    return bool(binding and binding.get("subjects"))


def _is_ours(kind: Kind, item: Object) -> bool:
    """A manager's own object that merely has the pool's label is not."""
    labels = labels_of(item)
    if kind is NETWORK_POLICY:
        return name_of(item) == f"pool-{labels[kinds.POOL]}"
    made = labels.get(kinds.OWNING_OPERATOR) == metadata.MANAGER and labels.get(kinds.OWNING_SERVER) == name_of(item)
    return kind is kinds.SERVER or made


def is_left(kind: Kind, item: Object) -> bool:
    return kinds.is_orphan(item) and not is_terminating(item) and _is_ours(kind, item)


def _list(client: Client, kind: Kind, namespace: str) -> list[Object]:
    return [item for page in client.pages(kind, namespace, labelSelector=kinds.POOL) for item in page["items"]]


def namespaces(client: Client) -> set[str]:
    """Those that hold an orphan."""
    query = {"labelSelector": kinds.POOL, "resourceVersion": "0"}  # from the API server's cache
    listed = {kind: client.request("GET", kind.path(), query=query)["items"] for kind in KINDS}
    return {namespace_of(item) for kind, items in listed.items() for item in items if is_left(kind, item)}


def delete(client: Client, namespace: str) -> None:
    """An orphaned server's pod and Service go with it at once: its holder's access does not wait for the cluster."""
    found = {kind: _list(client, kind, namespace) for kind in KINDS}
    servers = [server for server in found[kinds.SERVER] if is_left(kinds.SERVER, server)]
    for kind in KINDS:
        for item in found[kind]:
            if is_left(kind, item) or (not is_terminating(item) and any(kinds.is_owned(item, one) for one in servers)):
                _delete(client, kind, item)


def _delete(client: Client, kind: Kind, item: Object) -> None:
    """Pods and Services may be deleted one by one only while the workspace has a pool. Orphans can outlast that."""
    namespace = namespace_of(item)
    if kind is POD:
        options = {"preconditions": {"uid": uid_of(item)}}
        query = {"fieldSelector": f"metadata.name={name_of(item)}"}
        client.request("DELETE", POD.path(namespace=namespace), options, query)
    elif kind is not kinds.SERVICE or is_admitted(client, namespace):
        client.delete(kind, item)
