"""Reading a JSON body. What gets past here is small, shallow and can be stored."""

import json
import math
import re
from collections.abc import Mapping
from typing import IO, Any

from django.conf import settings
from django.utils.translation import gettext as _
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser

from core.api.errors import TooLarge, within
from core.errors import Refused
from core.kube.documents import MAX_DEPTH

MAX_ENTRIES = 20_000  # of one list or object: the most that any field takes
BYTES_PER_VALUE = 20  # about what an ordinary body spends
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def require_storable(value: object, path: str = "", depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise Refused(path, _("This is nested more than %d levels deep.") % MAX_DEPTH)
    if isinstance(value, dict):
        for key, inner in value.items():
            require_storable(key, path)
            require_storable(inner, within(path, key), depth + 1)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            require_storable(inner, within(path, index), depth + 1)
    elif isinstance(value, str) and UNSTORABLE.search(value):
        raise Refused(path, _("This contains a NUL or half of a surrogate pair, which is not text."))
    elif isinstance(value, int | float) and (abs(value) >= 2**63 or math.isnan(value)):
        raise Refused(path, _("This number is out of range."))


def _require_few_values(body: object, most: int) -> None:
    """Checking a value costs far more than parsing it, and an empty one takes only three bytes."""
    waiting, count = [("", body)], 0
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, dict | list):
            if len(value) > MAX_ENTRIES:
                raise Refused(path, _("This has %d entries, far more than it can take.") % len(value))
            if (count := count + len(value)) > most:
                raise TooLarge(_("A JSON body can have %d values at most.") % most)
            inner = value.items() if isinstance(value, dict) else enumerate(value)
            waiting += [(within(path, key)[:200], one) for key, one in inner if one and isinstance(one, dict | list)]


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise Refused(name, _("This is given twice."))
        fields[name] = value
    return fields


class JsonParser(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        limit = settings.PORTAL_API_MAX_BYTES
        body = stream.read(limit + 1)
        if len(body) > limit:
            raise TooLarge(_("A JSON body can have %d bytes at most.") % limit)
        try:
            value = json.loads(body, object_pairs_hook=_once_each)
        except (json.JSONDecodeError, UnicodeDecodeError) as problem:
            raise Refused("", _("The body is not JSON in UTF-8: %s.") % problem) from None
        except RecursionError:
            raise Refused("", _("This is nested more than %d levels deep.") % MAX_DEPTH) from None
        except ValueError:
            raise Refused("", _("The body holds a number that is out of range.")) from None
        _require_few_values(value, max(limit // BYTES_PER_VALUE, 2 * MAX_ENTRIES))
        require_storable(value)
        return value


class Negotiation(DefaultContentNegotiation):
    """A route has one form of answer, whatever `Accept` says. A merge patch is JSON like any other."""

    def select_parser(self, request: Any, parsers: Any) -> Any:
        sent = request.content_type.partition(";")[0].strip().lower().replace("merge-patch+", "")
        return next((parser for parser in parsers if parser.media_type == sent), None)

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type
