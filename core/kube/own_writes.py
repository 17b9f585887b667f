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
    return not _has_shrunk(previous, item) and not _counts_matter(item)


def _counts_matter(item: Object) -> bool:
    """A reconcile acts on a quota's count only to stop a locked namespace's pods, and to remove an idle one."""
    hard = item.get("spec", {}).get("hard")
    return hard is not None and (hard.get("pods") == "0" or bool(settings.PORTAL_KEEP_ALIVE_SECONDS))


def _has_shrunk(before: Any, after: Any) -> bool:
    if before == after:
        return False
    if isinstance(before, dict) and isinstance(after, dict):
        return any(key not in after or _has_shrunk(value, after[key]) for key, value in before.items())
    return isinstance(before, list | dict)
