"""Picking columns in words, as the API and the command do: `username=1,email=4`, counted from 1."""

import re

from django.utils.translation import gettext as _

from core.errors import Refused
from core.fields import as_field
from teaching.rosters import files

_FIELDS = {as_field(field): field for field in files.FIELDS}


def parse(text: str | None) -> dict[str, int] | None:
    if not text:
        return None
    columns = {}
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\w+)\s*=\s*([0-9]{1,4})\s*", part)
        if not match or match[1] not in _FIELDS or _FIELDS[match[1]] in columns:
            message = _("Write this like `username=1,email=4`, each field once. The fields are: %s.")
            raise Refused("columns", message % ", ".join(_FIELDS))
        columns[_FIELDS[match[1]]] = int(match[2]) - 1
    return columns


def refusal(question: files.Ambiguous) -> Refused:
    offered = "; ".join(f"{choice.position + 1}: {choice.header}" for choice in question.choices)
    hint = _("Give `columns`, like `username=1,email=4`. The file has: %s.") % offered
    return Refused("columns", f"{question} {hint}")
