"""Three-way merging of specs. Pure.

A spec here is the CR's, reshaped so that structure says how to merge: dictionaries by key, lists as sets, the rest
whole. None stands for absent.
"""

from collections.abc import Callable, Collection
from typing import Any

Spec = dict[str, Any]
WHOLE = ("quota.otherResources",)  # by key, the two sides could each add their own spelling of one resource


def same(one: Any, other: Any) -> bool:
    return set(one) == set(other) if isinstance(one, list) and isinstance(other, list) else one == other


def merge(base: Spec, ours: Spec, theirs: Spec) -> tuple[Spec, list[str]]:
    """Both sides' changes since `base`, and the paths where both changed the same thing, so that theirs won."""
    conflicts: list[str] = []

    def combine(path: str, base: Any, ours: Any, theirs: Any) -> Any:
        if same(theirs, base) or same(theirs, ours):
            return ours
        if all(isinstance(side, list) for side in (base, ours, theirs)):
            kept = [item for item in ours if item in theirs or item not in base]
            return kept + [item for item in theirs if item not in base and item not in ours]
        if path not in WHOLE and all(isinstance(side, dict) for side in (base, ours, theirs)):
            merged = {
                key: combine(f"{path}.{key}", base.get(key), ours.get(key), theirs.get(key)) for key in ours | theirs
            }
            return {key: value for key, value in merged.items() if value is not None}
        if not same(ours, base):
            conflicts.append(path)
        return theirs

    return {field: combine(field, base.get(field), ours[field], theirs[field]) for field in ours}, conflicts


def divide(ours: Spec, theirs: Spec, file_owns: Callable[[str], bool], by_entry: Collection[str]) -> Spec:
    """Under GitOps nothing is merged: the file's fields are theirs and all others ours."""
    divided = {field: theirs[field] if file_owns(field) else ours[field] for field in ours}
    for field in by_entry:
        entries = {
            key: (theirs if file_owns(f"{field}.{key}") else ours)[field].get(key)
            for key in ours[field] | theirs[field]
        }
        divided[field] = {key: value for key, value in entries.items() if value is not None}
    return divided
