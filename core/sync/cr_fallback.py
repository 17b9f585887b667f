"""Keeping in an annotation the fields of a spec that the installed CRD lacks. Pure.

The API server drops such a field without a word. So a field that a CR does not hold yet is written to both places, and
leaves the annotation once the answer shows that the spec has it. When reading, the spec wins.
"""

import json
from collections.abc import Iterable
from typing import Any

from core import quota
from core.errors import Refused
from core.kube import apply, metadata
from core.kube.kinds import Object, annotations_of

Path = tuple[str, ...]
PATHS: tuple[Path, ...] = (*(("quota", part) for part in quota.OPTIONAL_PARTS), ("permissions",), ("gpuHoursPerWeek",))
FIELDS = frozenset(path[0] for path in PATHS)


def _at(item: Any, path: Path) -> Any:
    for key in path:
        item = item.get(key) if isinstance(item, dict) else None
    return item


def _only(spec: Object, paths: Iterable[Path]) -> Object:
    found: Object = {}
    for path in paths:
        if (value := _at(spec, path)) is not None:
            (found.setdefault(path[0], {}) if path[1:] else found)[path[-1]] = value
    return found


def _gaps(spec: Object) -> list[Path]:
    """Where there is no quota, no part of one is missing."""
    return [path for path in PATHS if _at(spec, path) is None and isinstance(_at(spec, path[:-1]), dict)]


def _annotated(cr: Object) -> Object:
    try:
        found = json.loads(annotations_of(cr).get(metadata.SPEC, "{}"))
    except (ValueError, RecursionError):
        found = None
    parts = (found.get("quota") or {}) if isinstance(found, dict) and found.keys() <= FIELDS else None
    if not isinstance(parts, dict) or parts.keys() - set(quota.OPTIONAL_PARTS):
        known = "`quota.disk`, `quota.otherResources`, `permissions` and `gpuHoursPerWeek`"
        raise Refused(metadata.SPEC, f'This must be JSON with only {known}, as in `{{"quota": {{"disk": "50Gi"}}}}`.')
    return found


def filled(spec: Object, source: Object, paths: Iterable[Path] = PATHS) -> Object:
    """`spec`, with what it lacks of these paths taken from `source`."""
    missing = _only(source, set(_gaps(spec)).intersection(paths))
    return spec | {field: apply.patched(spec.get(field), value) for field, value in missing.items()}


def spec_of(cr: Object) -> Object:
    """All that a CR says. Raises `Refused` if its annotation cannot be read."""
    spec = cr.get("spec") or {}
    return filled(spec, _annotated(cr)) if metadata.SPEC in annotations_of(cr) else spec


def annotation(spec: Object, live: Object | None) -> dict[str, str]:
    """For the fields of `spec` that `live` does not hold. An annotation that says the same keeps its author's text."""
    held = (live or {}).get("spec")
    wanted = _only(spec, (path for path in PATHS if _at(held, path) is None))
    try:
        if live and wanted and _annotated(live) == wanted:
            return {metadata.SPEC: annotations_of(live)[metadata.SPEC]}
    except Refused:
        pass
    return {metadata.SPEC: json.dumps(wanted, sort_keys=True)} if wanted else {}


def tidying(cr: Object) -> Object:
    """The patch that takes out of the annotation what the spec has turned out to hold."""
    present, wanted = annotations_of(cr).get(metadata.SPEC), annotation(spec_of(cr), cr).get(metadata.SPEC)
    return {"metadata": {"annotations": {metadata.SPEC: wanted}}} if wanted != present else {}


def replacement(field: str, live: Any, wanted: Any) -> Any:
    """A field's value in a merge patch, with nulls for the parts that must go. Parts that we do not know stay."""
    if not isinstance(live, dict) or not isinstance(wanted, dict):
        return wanted
    known = {part: value for part, value in live.items() if field != "quota" or part in quota.PARTS}
    return apply.merge_patch(known, wanted)


def vanished(cr: Object, ours: Object) -> list[Path]:
    """What we have and a CR has nowhere: someone removed it, or put a CRD without it in the place of ours."""
    gaps = [] if metadata.SPEC in annotations_of(cr) else _gaps(cr.get("spec") or {})
    return [path for path in gaps if _at(ours, path) is not None]


def can_hold(crd: Object, path: Path, part: str = "spec") -> bool:
    steps = ("schema", "openAPIV3Schema", *(step for key in (part, *path) for step in ("properties", key)))
    return any(_at(version, steps) for version in crd["spec"]["versions"] if version["storage"])
