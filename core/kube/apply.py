"""Make one object match its manifest, writing only what differs."""

import copy
from typing import Any

from core import quantity, quota
from core.errors import Fault
from core.kube import kinds, metadata
from core.kube.client import ClusterClient
from core.kube.kinds import Kind, Object, name_of, namespace_of
from core.kube.metadata import Owner


class NotOurs(Fault):
    def __init__(self, wanted: Object, live: Object) -> None:
        message = f"{wanted['kind']} {name_of(wanted)} exists but is not the portal's. Rename or delete it."
        super().__init__(message, lasting=True)
        self.live = live


def _equal(live: Any, wanted: Any, quantities: bool) -> bool:
    if live == wanted:
        return True
    if isinstance(live, dict) and isinstance(wanted, dict):
        return live.keys() == wanted.keys() and all(_equal(live[key], wanted[key], quantities) for key in live)
    if isinstance(live, list) and isinstance(wanted, list):
        return len(live) == len(wanted) and all(_equal(*pair, quantities) for pair in zip(live, wanted, strict=True))
    if quantities and isinstance(live, str | int) and isinstance(wanted, str | int):
        return quantity.same(live, wanted)
    return False


def merge_patch(live: Object, wanted: Object, *, quantities: bool = False) -> Object:
    """The merge patch that turns `live` into exactly `wanted`: lists whole, and null for what must go."""
    patch: Object = dict.fromkeys(live.keys() - wanted.keys())
    for key, value in wanted.items():
        if not _equal(live.get(key), value, quantities):
            nested = isinstance(value, dict) and isinstance(live.get(key), dict)
            patch[key] = merge_patch(live[key], value, quantities=quantities) if nested else value
    return patch


def patched(item: Any, patch: Any) -> Any:
    """A copy of `item` with a merge patch applied."""
    if not isinstance(patch, dict):
        return copy.deepcopy(patch)
    result = copy.deepcopy(item) if isinstance(item, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = patched(result.get(key), value)
    return result


def without(patch: Object, other: Object) -> tuple[Object, list[str]]:
    """A merge patch less what `other` sets too, and the paths where the two disagree."""
    rest, conflicts = {}, []
    for key, value in patch.items():
        if key not in other:
            rest[key] = value
        elif isinstance(value, dict) and isinstance(other[key], dict):
            rest[key], inner = without(value, other[key])
            conflicts += [f"{key}.{path}" for path in inner]
        elif value != other[key]:
            conflicts.append(key)
    return rest, conflicts


def metadata_patch(live: Object, wanted: Object) -> Object:
    """Set our labels and annotations, drop those of ours that no longer apply, and leave everyone else's."""
    patch = {}
    for part in ("labels", "annotations"):
        ours = wanted["metadata"].get(part, {})
        present = {
            key: value
            for key, value in (live["metadata"].get(part) or {}).items()
            if key in ours or metadata.is_ours(key)
        }
        if difference := merge_patch(present, ours):
            patch[part] = difference
    return {"metadata": patch} if patch else {}


def _at(item: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        item = (item or {}).get(key)
    return item


def _keeping_lost_grants(live: Object, wanted: Object) -> Object:
    """A GPU that is no longer granted stays in the quota, at 0. Without the key, what still uses it would go unseen."""
    if [kinds.annotations_of(one).get(metadata.ADMISSION) for one in (live, wanted)] == ["enforce", "warn"]:
        return wanted  # the way back to warnings lifts the zeros too
    keys = (key for key in live["spec"].get("hard", {}) if key.startswith("requests."))
    lost = {key: "0" for key in keys if quota.is_extended(quota.resource_name(key))}
    return {**wanted, "spec": {**wanted["spec"], "hard": lost | wanted["spec"]["hard"]}}


def converge(cluster: ClusterClient, wanted: Object, live: Object | None) -> Object:
    """Create or correct an object whose state is already known."""
    kind = kinds.BY_NAME[wanted["kind"]]
    if live and any(_at(live, path) != _at(wanted, path) for path in kind.fixed):
        cluster.delete(kind, live)
        live = None
    if not live:
        return cluster.create(kind, wanted)
    if kind is kinds.RESOURCE_QUOTA:
        wanted = _keeping_lost_grants(live, wanted)
    # The API server leaves out an empty list, such as the subjects of a binding that names nobody.
    present, desired = ({key: one[key] for key in kind.owned if one.get(key, []) != []} for one in (live, wanted))
    patch = merge_patch(present, desired, quantities=kind.quantities) | metadata_patch(live, wanted)
    return cluster.patch(kind, live, patch) if patch else live


def _read(cluster: ClusterClient, wanted: Object) -> tuple[Object | None, bool]:
    """The object of this name, and whether it is ours: inside our namespaces our names are; elsewhere labels decide."""
    live = cluster.get(kinds.BY_NAME[wanted["kind"]], name_of(wanted), namespace_of(wanted))
    owner = Owner.of(wanted)
    return live, not live or bool(namespace_of(wanted)) or bool(owner and owner.has_marked(live))


def ensure(cluster: ClusterClient, wanted: Object) -> Object:
    live, ours = _read(cluster, wanted)
    if live and not ours:
        raise NotOurs(wanted, live)
    return converge(cluster, wanted, live)


def remove(cluster: ClusterClient, unwanted: Object) -> None:
    live, ours = _read(cluster, unwanted)
    if live and ours:
        cluster.delete(kinds.BY_NAME[unwanted["kind"]], live)


def prune(cluster: ClusterClient, kind: Kind, owner: Owner, keep: list[Object], namespace: str = "") -> None:
    """Delete the owner's objects of this kind, other than those in `keep`."""
    kept = {(namespace_of(item), name_of(item)) for item in keep}
    for live in cluster.owned(kind, owner, namespace):
        if (namespace_of(live), name_of(live)) not in kept and owner.has_marked(live):
            cluster.delete(kind, live)
