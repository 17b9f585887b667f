"""Pages with a part that keeps itself up to date.

The part asks for its own page again and says which version it shows. While that is still right the answer is empty,
so the reader's focus and selection are left alone.
"""

import hashlib
import re
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

BUSY_SECONDS = 2
CALM_SECONDS = 6
IDLE_SECONDS = 30  # what a calm part slows down to over five minutes, while nobody touches its page
_CSRF_TOKEN = re.compile(r'name="csrfmiddlewaretoken" value="\w+"')  # differs in every rendering


def without_tokens(html: str) -> str:
    return _CSRF_TOKEN.sub("", html)


def render_live(
    request: HttpRequest, name: str, context: dict[str, Any], *, busy: bool, status: str, seconds: str = ""
) -> HttpResponse:
    """Render `<name>.html` around `<name>_live.html`. A screen reader announces `status` when it changes.

    A name without a folder is one of `tenants/`. `seconds` replaces the usual pause between two requests.
    """
    name = name if "/" in name else f"tenants/{name}"
    html = render_to_string(f"{name}_live.html", context, request)
    version = hashlib.sha256(f"{busy}{seconds}{without_tokens(html)}".encode()).hexdigest()[:16]
    pause = seconds or (BUSY_SECONDS if busy else CALM_SECONDS)
    live = {"html": html, "version": version, "seconds": pause, "status": status.replace("`", "")}
    live["slowest"] = 0 if busy else IDLE_SECONDS
    if not request.headers.get("HX-Request"):
        return render(request, f"{name}.html", {**context, "live": live, "busy": busy})
    if request.GET.get("seen") == version:
        return HttpResponse(status=204)
    return render(request, "tenants/live.html", {"live": live})
