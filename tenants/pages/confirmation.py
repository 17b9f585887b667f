"""Asking before something is lost."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def is_confirmed(request: HttpRequest) -> bool:
    return request.POST.get("confirm") == "yes"


def ask(request: HttpRequest, *, heading: str, **question: object) -> HttpResponse:
    """`question` holds the parameters of `parts/confirm.html`."""
    return render(request, "students/confirm.html", {"heading": heading, **question})
