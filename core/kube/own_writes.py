"""Telling the events that our own writes cause from everyone else's, without a look at the database."""

from typing import Any

from django.conf import settings

from core.kube.kinds import Object, is_terminating
from core.kube.metadata import MANAGER

_COUNTERS = {("kube-controller-manager", "status"), ("kube-apiserver", "status")}  # they keep a quota's count


def writers(item: Object) -> set[str]:
    """Whoever sets or changes a field is named in the object's `managedFields` from then on."""
    entries = item["metadata"].get("managedFields") or [{}]
    return {
        entry.get("manager", "")
        for entry in entries
        if (entry.get("manager"), entry.get("subresource")) not in _COUNTERS
    }


def is_own_write(written_by: set[str], previous: Object | None, item: Object) -> bool:
    """Only we have ever written it. Taking something away leaves no name, so that is never taken for our own."""
    if written_by != {MANAGER} or is_terminating(item):
        return False
    if previous is None:
        return True
    return not _has_shrunk(previous, item) and not _counts_matter(previous, item)


def own_fields(item: Object) -> list[Object]:
    """The fields that we were the last to change, as the trees of `managedFields`."""
    entries = item["metadata"].get("managedFields") or []
    return [entry.get("fieldsV1") or {} for entry in entries if entry.get("manager") == MANAGER]


def is_own_change(fields: list[Object], previous: Object | None, item: Object) -> bool:
    """For an object that others have written too, such as a CR from a file: all that has just changed is ours."""
    if previous is None or is_terminating(item) or _has_shrunk(previous, item):
        return False
    counters = {key: item["metadata"].get(key) for key in ("resourceVersion", "generation")}
    return _covers(fields, previous | {"metadata": previous["metadata"] | counters}, item)


def _covers(fields: list[Object], before: Any, after: Any) -> bool:
    if not isinstance(after, dict):
        return True
    before = before if isinstance(before, dict) else {}
    changed = (key for key in after if key not in before or before[key] != after[key])
    inner = {key: [tree[f"f:{key}"] for tree in fields if f"f:{key}" in tree] for key in changed}
    return all(trees and _covers(trees, before.get(key), after[key]) for key, trees in inner.items())


def _counts_matter(previous: Object, item: Object) -> bool:
    """A reconcile acts on a quota's count only to stop a locked namespace's pods, and to remove an idle one.

    The first count is as a rule that of a new namespace, which is not idle. If not, the drift check finds it.
    """
    hard, is_recount = item.get("spec", {}).get("hard"), previous.get("status", {}).get("used")
    return hard is not None and (hard.get("pods") == "0" or bool(settings.PORTAL_KEEP_ALIVE_SECONDS and is_recount))


def _has_shrunk(before: Any, after: Any) -> bool:
    if before == after:
        return False
    if isinstance(before, dict) and isinstance(after, dict):
        return any(key not in after or _has_shrunk(value, after[key]) for key, value in before.items())
    return isinstance(before, list | dict)
