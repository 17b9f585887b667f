"""Checking a value against a JSON Schema, with refusals that name the field.

jsonschema walks the value. Its own messages repeat whole values, which may be huge or private, so the keywords that
can refuse are those of `_KEYWORDS`, and any other is ignored. `nullable` is OpenAPI's: null counts as left out.
`check` is ours: a function of a field and a value, such as `clean_text`, for a rule that a schema cannot state.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from django.utils.translation import gettext as _

from core.errors import Refused
from core.text import clean_choice, hint_at, printable

Schema = dict[str, Any]


class UnknownField(Refused):
    """A field that we do not know. A newer CRD may."""


def refusals(schema: Schema, value: object, field: str = "") -> Iterator[Refused]:
    """In the order of the schema's keywords. A keyword runs only once the refusals before it have been taken."""
    for error in _validator()(schema).iter_errors(value):
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.path)
        error.cause.field = f"{field}{steps}{error.cause.field}".removeprefix(".")
        yield error.cause


def _offered(schema: Schema) -> list[str]:
    return [name for name, inner in schema.get("properties", {}).items() if not inner.get("deprecated")]


def _type(name: str, value: Any, schema: Schema) -> Iterator[Refused]:
    if name == "array" and not isinstance(value, list):
        yield Refused("", _("This must be a list."))
    elif name == "object" and not isinstance(value, dict):
        yield Refused("", _("This must be a mapping with the fields %s.") % ", ".join(_offered(schema)))


def _max_items(limit: int, value: Any, schema: Schema) -> Iterator[Refused]:
    if isinstance(value, list) and len(value) > limit:
        message = _("This has %(count)d entries; the limit is %(limit)d.")
        words = {"count": len(value), "limit": limit}
        yield Refused("", _("This list takes one item.") if limit == 1 else message % words)


def _additional(allowed: object, value: Any, schema: Schema) -> Iterator[Refused]:
    for name in value if allowed is False and isinstance(value, dict) else ():
        if name not in schema["properties"]:
            hint = hint_at(printable(name, 60), _offered(schema))
            message = _("There is no such field, or it is not supported. %s") % hint
            yield UnknownField(f".{printable(name, 60)}", message)


def _required(names: list[str], value: Any, schema: Schema) -> Iterator[Refused]:
    for name in names if isinstance(value, dict) else ():
        if name not in value or (value[name] is None and schema["properties"][name].get("nullable")):
            yield Refused(f".{name}", _("This field is required, so a value is needed."))


def _check(check: Callable[[str, Any], object], value: Any, schema: Schema) -> Iterator[Refused]:
    try:
        check("", value)
    except Refused as refusal:
        yield refusal


_KEYWORDS: dict[str, Callable[[Any, Any, Schema], Iterator[Refused]]] = {
    "type": _type,
    "enum": lambda choices, value, schema: _check(partial(clean_choice, choices=choices), value, schema),
    "maxItems": _max_items,
    "additionalProperties": _additional,
    "required": _required,
    "check": _check,
}


@cache
def _validator() -> Any:
    from jsonschema import Draft202012Validator, ValidationError, validators  # 70 ms and 3 MB, so not at start

    def run(name: str, validator: object, rule: Any, value: Any, schema: Schema) -> Iterator[ValidationError]:
        if value is not None or not schema.get("nullable"):
            yield from (ValidationError("", cause=refusal) for refusal in _KEYWORDS[name](rule, value, schema))

    walking = {name: Draft202012Validator.VALIDATORS[name] for name in ("properties", "items", "if")}
    return validators.create({}, walking | {name: partial(run, name) for name in _KEYWORDS})
