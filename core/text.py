"""Checks on text and times that come from outside."""

import difflib
import re
import unicodedata
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

import chardetng_py
import webencodings
from django.utils.translation import gettext as _

from core.errors import Refused
from core.private_keys import holds_private_key

# The Tenant CRD's own rule, so that whatever passes here is accepted by the cluster.
EMAIL_PATTERN = (
    r"^[a-zA-Z0-9.!#$%&'*+\/=?^_`{|}~-]+@[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
    r"(?:\.[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?)*$"
)


def _is_unsafe(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")


def clean_text(field: str, value: object, *, limit: int = 255, required: bool = True, lines: bool = False) -> str:
    if not isinstance(value, str):
        raise Refused(field, _("This must be text."))
    if holds_private_key(value):
        raise Refused(field, _("This holds a private key, so we have not saved it. To be safe, replace that key."))
    text = value.strip().replace("\r\n", "\n")
    if required and not text:
        raise Refused(field, _("This cannot be empty."))
    if len(text) > limit:
        raise Refused(
            field,
            _("This is %(length)d characters long; the limit is %(limit)d.") % {"length": len(text), "limit": limit},
        )
    if not text.isprintable() and any(_is_unsafe(one) for one in text if not (lines and one in "\n\t")):
        raise Refused(field, _("This contains a line break or an invisible control character. Please retype it."))
    return text


def without_nul(value: Any) -> Any:
    """Any JSON, as PostgreSQL can store it. The cluster's objects may hold a NUL."""
    if isinstance(value, dict):
        return {without_nul(key): without_nul(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_nul(item) for item in value]
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


def decode(data: bytes, errors: str = "strict") -> tuple[str, str]:
    """The text and the name of its encoding: the one that a byte-order mark states, or else a guess."""
    guess = chardetng_py.detect(data, allow_utf8=True).replace("cp874", "windows-874")  # its one name of Python's
    text, encoding = webencodings.decode(data, guess, errors)
    return text, encoding.name


def printable(value: object, limit: int = 255) -> str:
    """One storable line, for text that we cannot send back to be corrected."""
    text = str(value or "")[: limit + 200]
    if holds_private_key(text):
        return "[a private key]"
    return "".join(" " if _is_unsafe(character) else character for character in text[:limit]).strip()


def clean_email(field: str, value: object) -> str:
    email = clean_text(field, value, limit=254)
    if not re.fullmatch(EMAIL_PATTERN, email):
        raise Refused(field, _("`%s` is not an e-mail address such as name@example.org.") % email)
    return email.lower()


def clean_choice(field: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise Refused(field, _("Choose one of: %s.") % ", ".join(f'"{choice}"' for choice in choices))
    return str(value)


def clean_flag(field: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise Refused(field, _("This must be true or false."))
    return value


def clean_time(field: str, value: object) -> datetime | None:
    """A moment in UTC, to the second as Kubernetes keeps it."""
    if value is None or value == "":
        return None
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).upper())
        moment = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Refused(field, _("This is not a time such as 2030-01-31T09:00:00Z.")) from None
    if not 1970 <= moment.year <= 9000:
        raise Refused(field, _("The year must be between 1970 and 9000."))
    return moment.replace(microsecond=0)


def time_or_none(value: str | None) -> datetime | None:
    """A time from an annotation, which anyone with `kubectl` may have garbled."""
    try:
        return clean_time("", value)
    except Refused:
        return None


def timestamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat()[:19] + "Z" if moment else None


def hint_at(name: str, known: Collection[str]) -> str:
    """What to say after refusing a name that is not among the known ones."""
    if close := difflib.get_close_matches(name, known, 1):
        return _("Did you mean `%s`?") % close[0]
    return _("Known here: %s.") % (", ".join(known) or _("none"))
