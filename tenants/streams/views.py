"""The pages of a terminal and of a followed log, and the links that start a download. None asks the cluster."""

import logging
import re

from csp.decorators import csp_update
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from core.errors import NotFound
from tenants.streams import downloads, logs, tickets, volumes
from tenants.views.base import actor_of
from tenants.workloads import access

logger = logging.getLogger(__name__)


@require_safe
@never_cache
def terminal(request: HttpRequest, namespace: str, pod: str) -> HttpResponse:
    # xterm.js writes style elements and attributes, and takes no nonce.
    return _page(request, "terminal", namespace, pod, write=True, policy={"style-src": ["'self'", "'unsafe-inline'"]})


@require_safe
@never_cache
def follow_log(request: HttpRequest, namespace: str, pod: str) -> HttpResponse:
    return _page(request, "log", namespace, pod, write=False, policy={})


@require_safe
def download_log(request: HttpRequest, namespace: str, pod: str) -> HttpResponse:
    previous = request.GET.get("previous", "") not in ("", "0", "false")
    return downloads.start(
        request, logs.KIND, namespace=namespace, pod=pod, container=_container(request), previous=previous
    )


@require_safe
def download_volume(request: HttpRequest, namespace: str, claim: str) -> HttpResponse:
    return downloads.start(request, volumes.KIND, namespace=namespace, claim=claim)


@require_safe
@never_cache
def download_failed(request: HttpRequest) -> HttpResponse:
    sentence, back = downloads.failure(request) or (_("The download could not be started. Try again."), "/")
    messages.error(request, sentence)
    return redirect(back)


@login_not_required
@require_safe
@never_cache
def misrouted(request: HttpRequest, route: str) -> HttpResponse:
    """A site's own proxy must send these to the streams process."""
    logger.error("%s reached the web process. Route it to `tenant-portal streams`.", tickets.PREFIX)
    return render(request, "tenants/streams/misrouted.html", status=503)


def _page(
    request: HttpRequest, route: str, namespace: str, pod: str, *, write: bool, policy: dict[str, list[str]]
) -> HttpResponse:
    reached, container = access.require(actor_of(request), namespace, write=write), _container(request)
    address = tickets.issue(request, route, namespace=namespace, pod=pod, container=container)
    context = {"access": reached, "pod": pod, "container": container, "socket": _as_socket(address)}
    allow = csp_update(policy | {"connect-src": ["'self'", _as_socket(tickets.streams_origin(request))]})
    return allow(render)(request, f"tenants/streams/{route}.html", context)


def _as_socket(url: str) -> str:
    return url.replace("http", "ws", 1)


def _container(request: HttpRequest) -> str:
    if not re.fullmatch(r"[a-z0-9-]{0,63}", name := request.GET.get("container", "")):
        raise NotFound(_("There is no such container."))
    return name
