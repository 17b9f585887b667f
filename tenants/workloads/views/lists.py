"""What is in a namespace, the end of a log, and the overview's word about stuck pods."""

import hashlib
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import ngettext
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect

from core.actor import Actor
from core.errors import Fault, Forbidden, NotFound
from tenants import exams
from tenants.credentials import services as credentials
from tenants.views import namespaces
from tenants.views.base import Visitor, actor_of, own_page
from tenants.views.live import render_live
from tenants.workloads import access, hooks, reading, sharing, visits
from tenants.workloads.access import NamespaceAccess
from tenants.workloads.inventory import Workload
from tenants.workloads.views.base import namespace_page, notice_of

FIRST_WAIT_SECONDS = 1.5  # for a new account to be bound. Later polls do not wait, so a slow worker holds no threads
STUCK_SHOWN = 3


@require_safe
@own_page
def my_workloads(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    """Leads to the first namespace, or says why there is none."""
    tenant = visitor.tenant
    if spaces := access.reachable(visitor.actor):
        address = reverse("workloads", args=[spaces[0].namespace.name])
        return HttpResponseClientRedirect(address) if request.headers.get("HX-Request") else redirect(address)
    card = namespaces.sandbox(tenant) if settings.PORTAL_CROWNLABS else namespaces.personal(tenant)
    context = {
        "card": card,
        "closed": str(exams.refusal(tenant)) if tenant.in_exam else "",
        "notice": namespaces.delay(tenant),
        "shared": access.shared_with(visitor.actor),
    }
    return render_live(request, "tenants/workloads/none", context, busy=card.busy, status=card.label)


def _frame(actor: Actor, space: NamespaceAccess) -> dict[str, Any]:
    if space.share and space.share.with_help_desk:  # whose staff need no tenant
        return {"space": space}
    tenant = access.active_tenant(actor)
    if not tenant:
        raise NotFound
    if not space.share:
        credentials.open_account(actor, tenant)  # so that a worker binds it while the page loads
    is_home = space.namespace == access.home_of(tenant)
    courses = {one.name: one.pretty_name for one in sharing.courses(tenant)} if tenant.shares else {}
    return {
        "space": space,
        "spaces": access.reachable(actor),
        "shared": [] if space.as_staff else access.shared_with(actor),
        "is_home": is_home,
        "shares": [(courses.get(one.workspace), one) for one in tenant.current_shares] if is_home else [],
        "visits": [] if space.as_staff else visits.latest(space.namespace, tenant.created_at),
    }


@require_safe
@namespace_page()
def workloads(request: HttpRequest, actor: Actor, space: NamespaceAccess) -> HttpResponse:
    return render(request, "tenants/workloads/list.html", _frame(actor, space))


@dataclass(frozen=True)
class ServicePort:
    number: int
    protocol: str
    link: str


def _ports(space: NamespaceAccess, service: Workload) -> list[ServicePort]:
    spec, ports = service.item["spec"], []
    may_open = space.may_write and spec.get("selector") and spec.get("type") != "ExternalName"
    for port in spec.get("ports", ()):
        sources = hooks.port_links if may_open and port["protocol"] == "TCP" else ()
        links = (source(space.namespace.name, service.name, port["port"]) for source in sources)
        ports.append(ServicePort(port["port"], port["protocol"], next(filter(None, links), "")))
    return ports


@require_safe
@namespace_page()
def listing(request: HttpRequest, actor: Actor, space: NamespaceAccess) -> HttpResponse:
    """The live part. Without scripts it is a whole page."""
    context: dict[str, Any] = {"space": space} if request.headers.get("HX-Request") else _frame(actor, space)
    is_poll = bool(request.GET.get("seen"))
    try:
        found = reading.contents(actor, space, wait=0 if is_poll else FIRST_WAIT_SECONDS, cached=is_poll)
    except Fault as fault:
        notice = context["notice"] = notice_of(fault)
        return render_live(request, "tenants/workloads/list", context, busy=notice.tone == "info", status=notice.title)
    context |= {"found": found, "services": [(one, _ports(space, one)) for one in found.services]}
    busy = any(one.state.busy for one in found)
    return render_live(request, "tenants/workloads/list", context, busy=busy, status=_count(found.stuck_pods))


def _count(stuck: list[Workload]) -> str:
    return ngettext("%d pod is stuck", "%d pods are stuck", len(stuck)) % len(stuck) if stuck else ""


@require_safe
@never_cache
def stuck(request: HttpRequest, namespace: str) -> HttpResponse:
    """A part of the overview. That has its own ways to tell of an outage or of a closed namespace."""
    if not request.headers.get("HX-Request"):
        access.require(actor_of(request), namespace)
        return redirect("workloads", namespace)
    try:
        space = access.require(actor_of(request), namespace)
        pods = [] if space.as_staff else reading.stuck_pods(space)  # a look by staff would have to be noted
    except (NotFound, Forbidden, Fault):
        return HttpResponse(status=204)
    shown = [(pod.name, pod.state.reason) for pod in pods[:STUCK_SHOWN]]
    version = hashlib.sha256(repr((len(pods), shown)).encode()).hexdigest()[:16] if pods else ""
    if request.GET.get("seen", "") == version:
        return HttpResponse(status=204)
    context = {"namespace": namespace, "title": _count(pods), "pods": shown, "version": version, "asked": True}
    return render(request, "tenants/workloads/stuck.html", context)


@require_safe
@namespace_page()
def log(request: HttpRequest, actor: Actor, space: NamespaceAccess, pod: str) -> HttpResponse:
    previous, status = request.GET.get("previous") == "1", 200
    context: dict[str, Any] = {"space": space, "pod": pod, "previous": previous}
    try:
        context["tail"] = reading.log_tail(actor, space, pod, request.GET.get("container", ""), previous=previous)
    except NotFound as gone:
        context["gone"], status = str(gone), 404
    except Fault as fault:
        context["notice"], status = notice_of(fault), 503
    return render(request, "tenants/workloads/log.html", context, status=status)
