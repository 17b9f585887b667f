"""Sending what is due. A mail goes twice only if a worker dies between the server's yes and our note of it, and then
under the same Message-ID, by which mailboxes drop the copy.
"""

import logging
import smtplib
import time
from contextlib import suppress
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends.base import BaseEmailBackend
from django.db.models import F, QuerySet
from django.utils import timezone

from core.mail import outbox
from core.mail.models import Courier, Mail, Notice
from core.text import printable

logger = logging.getLogger(__name__)

ROUND_SECONDS = 5  # then the worker is handed back, and a new task carries on
CLAIM = timedelta(minutes=5)  # far longer than a round and the time-outs of its last mail
FIRST_RETRY, LAST_RETRY = timedelta(minutes=1), timedelta(hours=1)
FIRST_PAUSE, LAST_PAUSE = timedelta(seconds=15), timedelta(minutes=10)
GIVE_UP_AFTER = timedelta(days=4)
KEEP_BODIES, KEEP_KEYS = timedelta(days=30), timedelta(days=400)
SERVER_TROUBLE = (421, 530)  # "closing down" and "sign in first" say nothing about the mail at hand


def deliver() -> None:
    """One round, unless another worker is at it or the server failed a moment ago."""
    if not _due().exists():
        return
    courier, _ = Courier.objects.get_or_create(pk=1)
    held_until = timezone.now() + CLAIM
    if not Courier.objects.filter(pk=1, free_at__lte=timezone.now()).update(free_at=held_until):
        return
    held = Courier.objects.filter(pk=1, free_at=held_until)
    try:
        _round()
    except Exception as error:  # whatever a backend raises, the courier must be handed back with the cause
        cause = printable(f"{type(error).__name__}: {error}", 500)
        logger.warning("Mail cannot be sent (%s). It is kept and will be tried again.", cause)
        held.update(free_at=_after(courier.failures, FIRST_PAUSE, LAST_PAUSE), failures=F("failures") + 1, error=cause)
    else:
        held.update(free_at=timezone.now(), failures=0, error="")
        if _due().exists():
            outbox.wake()


def prune() -> None:
    """Give up what is too old to be news, and forget old texts. Keys stay longer, since they prevent repeats."""
    now = timezone.now()
    stale = _due().filter(created_at__lt=now - GIVE_UP_AFTER)
    stale.filter(error="").update(error="The mail server could not be reached in time.")
    stale.update(due_at=None, given_up_at=now)
    done = Mail.objects.filter(due_at=None)
    done.filter(created_at__lt=now - KEEP_BODIES).exclude(body="").update(body="")
    done.filter(created_at__lt=now - KEEP_KEYS).delete()
    Notice.objects.filter(created_at__lt=now - KEEP_KEYS).delete()


def _due() -> QuerySet[Mail]:
    return Mail.objects.filter(due_at__lte=timezone.now()).order_by("due_at", "pk")


def _after(failures: int, first: timedelta, last: timedelta) -> datetime:
    return timezone.now() + min(first * 2 ** min(failures, 16), last)


def _round() -> None:
    connection = get_connection()
    try:
        connection.open()
        end = time.monotonic() + ROUND_SECONDS
        while time.monotonic() < end and (mail := _due().first()):
            if _due().filter(pk=mail.pk).update(due_at=timezone.now() + CLAIM, attempts=F("attempts") + 1):
                _send(connection, mail)
    finally:
        with suppress(OSError):
            connection.close()


def _send(connection: BaseEmailBackend, mail: Mail) -> None:
    row = Mail.objects.filter(pk=mail.pk)
    try:
        connection.send_messages([_message(mail)])
    except Exception as error:
        code, answer = _verdict(error)
        if code is not None and code >= 500:
            logger.warning("The mail to %s was refused for good: %s", mail.to, answer)
            row.update(due_at=None, given_up_at=timezone.now(), error=answer)
            return
        # It goes to the back even if the server is at fault, lest one mail that breaks the line holds up the rest.
        row.update(due_at=_after(mail.attempts, FIRST_RETRY, LAST_RETRY), error=answer)
        if code is None:
            raise
    else:
        row.update(due_at=None, sent_at=timezone.now(), error="")


def _verdict(error: Exception) -> tuple[int | None, str]:
    """The status that this one mail earned, or None where the server or our settings are at fault."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code, words = next(iter(error.recipients.values()))
    elif isinstance(error, smtplib.SMTPDataError):
        code, words = error.smtp_code, error.smtp_error  # type: ignore[assignment]
    else:
        return None, printable(f"{type(error).__name__}: {error}", 500)
    answer = words.decode(errors="replace") if isinstance(words, bytes) else words
    return None if code in SERVER_TROUBLE else code, printable(f"{code} {answer}", 500)


def _message(mail: Mail) -> EmailMessage:
    headers = {
        "Message-ID": f"<{mail.key[:24]}.{mail.created_at:%Y%m%d%H%M%S}@{urlsplit(settings.PORTAL_URL).hostname}>",
        "Auto-Submitted": "auto-generated",
    }
    return EmailMessage(mail.subject, mail.body, to=[mail.to], headers=headers)
