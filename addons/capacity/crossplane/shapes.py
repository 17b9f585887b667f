"""Checking a spec against a description of its fields, and reading and changing it by path.

A shape is `str`, `bool`, a `range` of whole numbers, a tuple of choices, `MAP`, a `Block`, a list of one shape, or a
dictionary of shapes, in which a key that ends in `*` is required.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from core.errors import Refused
from core.kube.kinds import Object
from core.schema import Schema, refusals
from core.text import clean_choice, clean_flag, clean_text, printable

MAP = "text by key"
MAX_TEXT = 16 * 1024
MAX_MAP_BYTES = 256 * 1024
MAX_ITEMS = 100


@dataclass(frozen=True)
class NestedBlock:
    """Terraform's nested block, which v1beta1 spells as a list of at most one item."""

    fields: dict[str, Any]


def fields_of(shape: dict[str, Any]) -> dict[str, Any]:
    return {name.rstrip("*"): inner for name, inner in shape.items()}


def misfits(shape: Any, value: Any, path: str) -> Iterator[Refused]:
    """All that is of the wrong type, out of range, missing or unknown."""
    return refusals(_schema(shape), value, path)


def _schema(shape: Any) -> Schema:
    if isinstance(shape, dict):
        known = {name: _schema(inner) for name, inner in fields_of(shape).items()}
        required = [name for name in known if f"{name}*" in shape]
        return {"type": "object", "properties": known, "additionalProperties": False, "required": required}
    if isinstance(shape, NestedBlock | list):
        most, item = (1, shape.fields) if isinstance(shape, NestedBlock) else (MAX_ITEMS, shape[0])
        return {"type": "array", "maxItems": most, "if": {"maxItems": MAX_ITEMS}, "then": {"items": _schema(item)}}
    return {"check": partial(_check_value, shape)}


def _check_value(shape: Any, path: str, value: Any) -> None:
    if shape is str:
        if clean_text(path, value, limit=MAX_TEXT) != value:
            raise Refused(path, _("Remove the space at its start or end."))
    elif shape is bool:
        clean_flag(path, value)
    elif isinstance(shape, tuple):
        clean_choice(path, value, shape)
    elif isinstance(shape, range):
        if type(value) not in (int, float) or not shape.start <= value < shape.stop or value != int(value):
            words = {"value": printable(repr(value), 40), "least": shape.start, "most": shape.stop - 1}
            raise Refused(path, _("`%(value)s` is not a whole number from %(least)d to %(most)d.") % words)
    elif not isinstance(value, dict) or not all(isinstance(part, str) for pair in value.items() for part in pair):
        raise Refused(path, _("This must map names to text. Put numbers in quotes."))
    elif sum(len(f"{key}{text}".encode(errors="replace")) for key, text in value.items()) > MAX_MAP_BYTES:
        raise Refused(path, _("All of these together may take 256 KiB."))
    else:
        for key, text in value.items():
            clean_text(path, key, limit=MAX_TEXT)
            clean_text(path, text, limit=MAX_MAP_BYTES, required=False, lines=True)


def _steps(path: str) -> list[str]:
    return path.replace("[0]", ".0").split(".")


def at(value: Any, path: str) -> Any:
    """What is at a path such as `config[0].vmSize`, or None."""
    for step in _steps(path):
        if step == "0":
            value = value[0] if isinstance(value, list) and value else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def nest(path: str, value: Any) -> Object:
    """The smallest spec that has `value` at `path`."""
    for step in reversed(_steps(path)):
        value = [value] if step == "0" else {step: value}
    return value


def patched(shape: Any, value: Any, patch: Any) -> Any:
    """A JSON merge patch, except that a block is merged like the object that it stands for, and goes when emptied."""
    if isinstance(shape, NestedBlock) and isinstance(patch, list) and len(patch) == 1 and isinstance(patch[0], dict):
        item = patched(shape.fields, value[0] if isinstance(value, list) and value else None, patch[0])
        return [item] if item else None
    if not isinstance(patch, dict) or not (isinstance(shape, dict) or shape == MAP):
        return patch
    known = fields_of(shape) if isinstance(shape, dict) else {}
    result = dict(value) if isinstance(value, dict) else {}
    for name, inner in patch.items():
        result[name] = patched(known.get(name), result.get(name), inner)
    return {name: inner for name, inner in result.items() if inner is not None}


def difference(shape: Any, before: Any, after: Any) -> Any:
    """The patch by which `patched` turns `before` into `after`."""
    if isinstance(shape, NestedBlock) and all(isinstance(side, list) and len(side) == 1 for side in (before, after)):
        return [difference(shape.fields, before[0], after[0])]
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return after
    known = fields_of(shape) if isinstance(shape, dict) else {}
    return {
        name: difference(known.get(name), before.get(name), after.get(name))
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    }


def filled(value: Any, gaps: Any) -> Any:
    """`value` with its gaps filled, as Crossplane fills `forProvider` from `initProvider`: lists merge by index."""
    if isinstance(value, dict) and isinstance(gaps, dict):
        return {name: filled(value.get(name), gaps.get(name)) for name in {**value, **gaps}}
    if isinstance(value, list) and isinstance(gaps, list):
        return [*map(filled, value, gaps), *value[len(gaps) :], *gaps[len(value) :]]
    return gaps if value is None else value


def completed(shape: Any, value: Any, observed: Any) -> Any:
    """`value`, with the fields of `shape` that it leaves unset taken from what was `observed`."""
    if isinstance(shape, NestedBlock):
        item = completed(shape.fields, value[0] if value else None, observed[0] if observed else None)
        return [item] if item else value
    if not isinstance(shape, dict):
        return observed if value is None and observed not in ("", [], {}) else value
    value, observed = value or {}, observed or {}
    found = {name: completed(inner, value.get(name), observed.get(name)) for name, inner in fields_of(shape).items()}
    return value | {name: inner for name, inner in found.items() if inner is not None} or None


def without(value: Any, path: str) -> Any:
    """A copy that lacks `path`, and whatever held nothing else."""
    step, _dot, rest = path.replace("[0]", ".0").partition(".")
    if isinstance(value, list) and value and step == "0":
        return [item for item in (without(value[0], rest), *value[1:]) if item]
    if not isinstance(value, dict) or step not in value:
        return value
    inner = without(value[step], rest) if rest else None
    return {name: inner if name == step else item for name, item in value.items() if name != step or inner}
