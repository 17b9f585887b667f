"""The help desk's pages. What only Keycloak or the cluster knows is a part that the page fetches afterwards."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from core import support, word_search
from core.errors import Fault, NotFound
from core.sync import lifecycle
from core.sync.models import Resource
from core.views import refusals_as_messages
from portal.helpdesk import findings, people, services
from tenants.enrolment import access as enrolment
from tenants.models import Tenant
from tenants.quota import Breakdown
from tenants.views import usage_bars
from tenants.views.base import actor_of
from tenants.workloads.access import shared_with_help_desk

PARTS = {"keycloak": services.keycloak_state, "pods": services.stuck_pods}
page = require_http_methods(["GET", "HEAD", "POST"])


@require_safe
@never_cache
def search(request: HttpRequest) -> HttpResponse:
    actor, text = actor_of(request), request.GET.get("q", "").strip()
    found = services.search(actor=actor, text=text)
    if len(found.people) == 1 and not found.notes and support.references_in(text):
        return redirect("help-desk-person", found.people[0].reference)
    courses = word_search.matching(enrolment.visible_workspaces(actor, support=True), text, ("name", "pretty_name"))
    context = {"words": text, "found": found, "courses": courses[: people.SHOWN] if word_search.words(text) else ()}
    return render(request, "portal/helpdesk/search.html", context)


@page
@never_cache
def person(request: HttpRequest, reference: str) -> HttpResponse:
    """`?part=` adds one of `PARTS`. For htmx that is the whole answer."""
    found = services.look_up(actor=actor_of(request), reference=reference)
    tenant, part = found.tenant, request.GET.get("part", "")
    if request.method == "POST":
        return _resync(request, tenant)
    context: dict[str, Any] = {"person": found, "tenant": tenant, "row": tenant, "asked": part}
    if part in PARTS:
        try:
            context["answer"] = PARTS[part](found)
        except Fault as fault:
            context["fault"] = fault
        if request.headers.get("HX-Request"):
            return render(request, f"portal/helpdesk/{part}.html", context)
    report = services.report(found)
    context |= {"report": report, "refusals": [(one, findings.cause_of(one)) for one in report.refusals]}
    if tenant:
        granted = Breakdown.of(tenant).granted
        context |= {"quota": usage_bars.in_words(granted), "extras": usage_bars.phrases(granted)}
        context |= {"spaces": [(one, usage_bars.bars(one)) for one in tenant.namespaces if one.uid]}
        context |= {"shared": shared_with_help_desk(tenant)}
    else:
        context["namesake"] = Tenant.objects.filter(username_key=found.profile.username.lower()).first()
    return render(request, "portal/helpdesk/person.html", context)


@page
@never_cache
def workspace(request: HttpRequest, name: str) -> HttpResponse:
    actor = actor_of(request)
    course = services.look_up_workspace(actor=actor, name=name)
    if request.method == "POST":
        return _resync(request, course)
    members = enrolment.visible_members(actor, course, support=True).order_by("role", "tenant__username_key")
    context = {"row": course, "page": Paginator(members, 50).get_page(request.GET.get("page"))}
    return render(request, "portal/helpdesk/workspace.html", context)


def _resync(request: HttpRequest, row: Resource | None) -> HttpResponse:
    if not row:
        raise NotFound(_("There is no such person."))
    with refusals_as_messages(request):
        lifecycle.resync(actor=actor_of(request), row=row)
        messages.success(request, _("The re-sync has started. Reload this page in a moment to see how it went."))
    return redirect(request.path)
