"""How the parts of a spec are typed into a form. Whether a value is right is for the services to say."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from core.errors import Refused
from core.kube import documents
from core.text import printable


@dataclass(frozen=True)
class TextFormat:
    show: Callable[[Any], str]
    read: Callable[[str], Any]  # may raise `Refused`
    rows: int = 1


def _number(text: str) -> int | float | str:
    if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]{1,15})?", text):
        return float(text) if "." in text else int(text)
    return text


def _yaml(text: str) -> dict[str, Any]:
    try:
        found = documents.read_typed(text)
    except Refused as refusal:
        raise Refused("", f"{refusal.field}: {refusal.message}".removeprefix(": ")) from None
    if len(found) > 1 or not all(isinstance(content, dict) for content in found):
        raise Refused("", _("Write one `name: value` on each line."))
    if "\\u0000" in json.dumps(found):
        raise Refused("", _("This holds a NUL character."))
    return found[0] if found else {}


def _strategy(text: str) -> list[dict[str, Any]]:
    items = []
    for provider, *settings in filter(None, (line.replace(",", " ").split() for line in text.splitlines())):
        item: dict[str, Any] = {"capacityProvider": provider}
        for setting in settings:
            name, _equals, value = setting.partition("=")
            if name not in ("base", "weight") or name in item or not value:
                message = _("`%s` is not understood. Write a line as `FARGATE base=2 weight=1`.")
                raise Refused("", message % printable(setting, 60))
            item[name] = _number(value)
        items.append(item)
    return items


def _strategy_lines(items: list[dict[str, Any]]) -> str:
    return "\n".join(
        " ".join(
            [item.get("capacityProvider", ""), *(f"{key}={item[key]}" for key in ("base", "weight") if key in item)]
        )
        for item in items
    )


TEXT = TextFormat(str, str)
LONG_TEXT = TextFormat(str, str, rows=3)
NUMBER = TextFormat(str, _number)
FLAG = TextFormat(lambda value: str(value).lower(), lambda text: text == "true")
WORDS = TextFormat(lambda words: ", ".join(words) or "[]", lambda text: re.findall(r"[^\s,\[\]]+", text))
YAML = TextFormat(lambda value: documents.dump([value]).removeprefix("---").strip() if value else "", _yaml, rows=3)
STRATEGY = TextFormat(_strategy_lines, _strategy, rows=3)
