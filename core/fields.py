"""Checking a set of changes that are named as the CRDs and the API name them."""

from collections.abc import Callable, Mapping
from typing import Any

from django.utils.translation import gettext as _

from core.errors import Refused
from core.text import printable

Cleaners = Mapping[str, Callable[[Any], Any]]


def clean_fields(cleaners: Cleaners, changes: Mapping[str, Any], *, required: tuple[str, ...] = ()) -> dict[str, Any]:
    for name in changes.keys() - cleaners.keys():
        raise Refused(printable(name, 60), _("There is no such field. The fields are: %s.") % ", ".join(cleaners))
    for name in required:
        if changes.get(name) is None:
            raise Refused(name, _("This field is required."))
    return {name: cleaners[name](value) for name, value in changes.items()}


def as_attributes(changes: Mapping[str, Any]) -> dict[str, Any]:
    """`firstName` becomes `first_name`."""
    return {"".join(f"_{c.lower()}" if c.isupper() else c for c in name): value for name, value in changes.items()}


def as_field(attribute: str) -> str:
    """`first_name` becomes `firstName`."""
    first, *rest = attribute.split("_")
    return first + "".join(word.title() for word in rest)
