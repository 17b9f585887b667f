"""Queueing mail. Call this inside the transaction of the change: the mail exists if and only if the change does.

A template is `templates/mail/<name>.txt`, in plain text and never escaped. Its first line is the subject and the rest
the body. Besides the caller's context it knows `site_name` and `portal_url` (no final slash, so `{% url %}` follows).
It is drawn in its reader's language. So the context holds rows and numbers, and words only through `worded`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.db import transaction
from django.template import Context, Engine
from django.utils import timezone, translation

from core import languages, support
from core.errors import Refused
from core.mail.models import Mail, hashed
from core.sync import queue
from core.text import clean_email, printable

SUBJECT_LIMIT = 200

language_sources: list[Callable[[Collection[str]], dict[str, str]]] = []  # by address, from the layers above


@dataclass(frozen=True)
class Letter:
    """`key` names the occasion and the reader, such as `invitation:12`. A key that was posted before is ignored."""

    key: str
    to: str
    template: str
    context: Mapping[str, Any]


def post(*, key: str, to: str, template: str, context: Mapping[str, Any]) -> bool:
    """False if this key was posted before, or `to` is not an address."""
    return bool(post_many([Letter(key, to, template, context)]))


def post_many(letters: Iterable[Letter]) -> int:
    """Queue letters in bulk, and say how many were new."""
    by_key = {hashed(letter.key): letter for letter in letters if _is_address(letter.to)}
    known = Mail.objects.only("key").in_bulk(list(by_key), field_name="key")
    readers = {key: letter.to.strip().lower() for key, letter in by_key.items() if key not in known}
    read = {to: language for source in language_sources for to, language in source({*readers.values()}).items()}
    mails = [_written(key, by_key[key], read.get(to) or languages.default()) for key, to in readers.items()]
    Mail.objects.bulk_create(mails, ignore_conflicts=True)
    if mails and not any(entry[1] is wake for entry in transaction.get_connection().run_on_commit):
        transaction.on_commit(wake)
    return len(mails)


def worded(make: Callable[..., Any], *args: Any) -> Callable[[], Any]:
    """For a context: what `make(*args)` puts into words, once for each language that its readers have."""
    made = cache(lambda _language: make(*args))
    return lambda: made(translation.get_language())


def wake() -> None:
    queue.send("core.mail.tasks.deliver")


def _is_address(text: str) -> bool:
    try:
        return bool(clean_email("to", text))
    except Refused:
        return False


def _written(key: str, letter: Letter, language: str) -> Mail:
    site = {"site_name": settings.PORTAL_SITE_NAME, "portal_url": settings.PORTAL_URL}
    contact = support.details(support.reference(support.MAIL, key))
    context = Context({**site, "support": contact, **letter.context}, autoescape=False)
    engine = Engine.get_default()
    # The reader is not whoever caused the mail, so that person's language and time zone do not apply.
    with translation.override(language), timezone.override(None):
        subject, _, body = engine.get_template(f"mail/{letter.template}.txt").render(context).strip().partition("\n")
        signature = engine.get_template("mail/signature.txt").render(context)
    return Mail(
        key=key,
        to=letter.to.strip(),
        template=letter.template,
        # A mail program would decode `=?...?=` in a user's text into anything at all, line breaks included.
        subject=printable(subject, SUBJECT_LIMIT).replace("=?", "= ?")[:SUBJECT_LIMIT],
        body=re.sub(r"\n{3,}", "\n\n", f"{body.strip()}\n\n{signature}").replace("\0", ""),
    )
