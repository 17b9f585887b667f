"""Kubernetes names and label values from text that may not fit them. Whatever is lost is made up for by a hash."""

import hashlib
import itertools
import re
import unicodedata
from collections.abc import Iterator

from django.utils.translation import gettext as _

from core.errors import Refused
from core.text import clean_text

MAX_NAME = 253
MAX_LABEL = 63
_OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_LABEL_WORD = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")


def is_object_name(text: str) -> bool:
    return len(text) <= MAX_NAME and bool(_OBJECT_NAME.fullmatch(text))


def is_label_key(text: str) -> bool:
    """An annotation's key has the same form."""
    prefix, slash, word = text.rpartition("/")
    return bool(_LABEL_WORD.fullmatch(word)) and (not slash or is_object_name(prefix))


def is_label_value(text: str) -> bool:
    return not text or bool(_LABEL_WORD.fullmatch(text))


def clean_name(field: str, value: object) -> str:
    name = clean_text(field, value, limit=MAX_NAME)
    if not is_object_name(name):
        message = _("`%s` is not a valid name: use a-z, 0-9, `-` and `.`, with a letter or digit at each end.") % name
        raise Refused(field, f"{message} " + _("Did you mean `%s`?") % slug(name) if slug(name) else message)
    return name


def to_ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", to_ascii(text).lower()).strip("-")


def hashed(stem: str, original: str, limit: int, attempt: int = 0) -> str:
    digest = hashlib.sha256(f"{attempt}:{original}".encode()).hexdigest()[:8]
    return f"{stem[: limit - 9].rstrip('-.')}-{digest}"


def object_names(text: str) -> Iterator[str]:
    """Names for an object called `text`, best first. The caller takes the first that is free."""
    if is_object_name(text):
        yield text
    for attempt in itertools.count():
        yield hashed(slug(text) or "user", text, 48, attempt)


def namespace_names(prefix: str, owner: str) -> Iterator[str]:
    """Names for a namespace of `owner`, best first. The caller takes the first that is free."""
    plain = f"{prefix}-{owner.replace('.', '-')}"
    if len(plain) <= MAX_LABEL:
        yield plain
    for attempt in itertools.count():
        yield hashed(plain, owner, MAX_LABEL, attempt)


def fit(name: str, limit: int = MAX_LABEL) -> str:
    """An object name, shortened if need be to serve as a label value or key."""
    return name if len(name) <= limit else hashed(name, name, limit)
