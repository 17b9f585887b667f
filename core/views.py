"""What views share: downloads, and showing a service's refusal. A refusal leaves the `with` block:

with refusals_on(form):
    services.add(...)
    return redirect("keys")
return render(...)  # the form again, with what was typed
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header

from core.errors import Forbidden, Refused


@contextmanager
def refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """Put a refusal beside the field it names, or else above the form."""
    try:
        yield
    except Refused as refusal:
        form.add_error(_field_of(form, refusal.field), refusal.message)
    except Forbidden as refusal:
        form.add_error(None, str(refusal))


@contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    """For a button without a form to return to: the next page shows the refusal."""
    try:
        yield
    except (Refused, Forbidden) as refusal:
        messages.error(request, str(refusal))


def attachment(content: str | bytes, content_type: str, name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name), "Cache-Control": "no-store"}
    return HttpResponse(content, content_type, headers=headers)


def _field_of(form: forms.BaseForm, field: str) -> str | None:
    """`prettyName` also finds `pretty_name`, and `quota.cpu` also `quota_cpu` and `cpu`."""
    snake = re.sub(r"[A-Z]", lambda capital: f"_{capital[0].lower()}", field)
    spellings = (field, snake.replace(".", "_"), snake.rpartition(".")[2])
    return next((name for name in spellings if name in form.fields), None)
