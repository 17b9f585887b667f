"""Answers a repeated POST with the answer to the first.

On a double click the browser sends the form twice and throws the first answer away. Django masks the CSRF token anew
for each page that it draws, so the same token with the same fields is the same press of a button, and no form needs a
field of its own for this. An answer of 400 or above is not kept: sending that form again runs it again.
"""

import hashlib
import json
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseBase, UnreadablePostError
from django.shortcuts import render
from django.utils import timezone
from django.utils.crypto import salted_hmac

from core.submissions.answers import StoredAnswer
from core.submissions.models import Submission
from core.transactions import writing

KEPT = timedelta(seconds=30)
LEASE = timedelta(seconds=60)  # after this, a view that has not answered is taken to have died
WAIT_SECONDS = 15
BRIEF_SECONDS = 2
POLL_SECONDS = 0.1
ABANDONED = "abandoned_form"  # a cookie

_long_wait = threading.Lock()  # for one thread: changes that wait may have six more of a web process's 8


@dataclass
class _Sending:
    key: bytes
    row: int | None = None  # of the first sending
    earlier: StoredAnswer | None = None  # for a repeat


class SubmissionMiddleware:
    """It comes before the middleware of sessions, CSRF and messages, because their cookies are part of the answer."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        sending: _Sending | None = getattr(request, "sending", None)
        if sending and sending.earlier:
            return sending.earlier.response()  # without what the inner middleware has added since
        if sending and sending.row:
            try:
                _keep(request, sending, response)
            except DatabaseError:  # the answer must still get out, and "Send again" must not wait for this row
                secure = settings.SESSION_COOKIE_SECURE
                response.set_cookie(ABANDONED, str(sending.row), LEASE, secure=secure, httponly=True, samesite="Lax")
        return response

    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: Any) -> HttpResponse | None:
        return None if getattr(view, "csrf_exempt", False) else _earlier_answer(request)


def once(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For a view that puts off the reading of its form with `csrf_exempt` and `csrf_protect`."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return _earlier_answer(request) or view(request, *args, **kwargs)

    return guarded


def _earlier_answer(request: HttpRequest) -> HttpResponse | None:
    """None lets the view run. A repeat waits for the first sending, and takes its place if that fails."""
    if not (key := _key(request)):
        return None
    sending = request.sending = _Sending(key)  # type: ignore[attr-defined]
    digest = hashlib.sha256(key).hexdigest()
    while True:
        row = Submission.objects.filter(digest=digest, expires_at__gt=timezone.now()).first()
        if row and not row.answer and request.COOKIES.get(ABANDONED) == str(row.pk):
            with _in_turn():
                row.delete()
            row = None
        if row is None:
            row, is_first = _begin(request, digest)
            if is_first:
                sending.row = row.pk
                return None
        text = row.answer or _await_answer(row)
        if text == "":
            return render(request, "core/still_working.html", status=409)
        if text:
            answer = StoredAnswer.decrypt(key, text)
            sending.earlier = answer if answer.is_for(request) else None
            return sending.earlier.response() if sending.earlier else None


def _await_answer(row: Submission) -> str | None:
    """Empty if the wait runs out, and None if the first sending has failed."""
    answers, started = Submission.objects.filter(pk=row.pk).values_list("answer", flat=True), time.monotonic()
    with ExitStack() as waiting:
        seconds = BRIEF_SECONDS
        if _long_wait.acquire(blocking=False):
            waiting.callback(_long_wait.release)
            seconds = WAIT_SECONDS
        while (answer := answers.first()) == "" and time.monotonic() < started + seconds:
            time.sleep(POLL_SECONDS)
    return answer


def _key(request: HttpRequest) -> bytes | None:
    """From the parsed form, since the boundary of a multipart body differs in each sending."""
    if request.method != "POST" or settings.CSRF_COOKIE_NAME not in request.COOKIES:
        return None
    try:
        if not request.POST.get("csrfmiddlewaretoken"):
            return None
    except UnreadablePostError:
        return None
    key = salted_hmac(__name__, json.dumps([request.get_full_path(), *request.POST.lists()]), algorithm="sha256")
    for _name, uploads in request.FILES.lists():
        for upload in uploads:
            for chunk in upload.chunks():
                key.update(chunk)
            upload.seek(0)
    return key.digest()


def _begin(request: HttpRequest, digest: str) -> tuple[Submission, bool]:
    now, browser = timezone.now(), _browser(request)
    # An expired row stays for a moment, since a repeat may be waiting to read it.
    old = Q(expires_at__lte=now - timedelta(seconds=BRIEF_SECONDS)) | Q(expires_at__lte=now, digest=digest)
    with _in_turn():
        Submission.objects.filter(old).delete()
        row, is_first = Submission.objects.get_or_create(
            digest=digest, defaults={"browser": browser, "expires_at": now + LEASE}
        )
        _expire_others(request, row.pk)
    return row, is_first


def _keep(request: HttpRequest, sending: _Sending, response: HttpResponseBase) -> None:
    row = Submission.objects.filter(pk=sending.row or 0)
    with _in_turn():
        if isinstance(response, HttpResponse) and response.status_code < 400:
            row.update(answer=StoredAnswer.of(request, response).encrypt(sending.key), expires_at=timezone.now() + KEPT)
            _expire_others(request, sending.row or 0)  # those that were still running when this one began
        else:
            row.delete()


def _expire_others(request: HttpRequest, row: int) -> None:
    """A browser's earlier answers go. Whoever suspends, resumes, goes back and suspends again means it."""
    now = timezone.now()
    answered = Submission.objects.filter(browser=_browser(request), expires_at__gt=now).exclude(answer="")
    answered.exclude(pk=row).update(expires_at=now)


def _browser(request: HttpRequest) -> str:
    return hashlib.sha256(request.COOKIES[settings.CSRF_COOKIE_NAME].encode()).hexdigest()


def _in_turn() -> AbstractContextManager[None]:
    """These rows need no lock. But on SQLite every write waits for the others, and `writing` bounds that wait."""
    return writing() if connection.vendor == "sqlite" else nullcontext()
