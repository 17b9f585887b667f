"""Sharing one's namespace with a course's staff or the help desk, and ending that."""

from datetime import timedelta

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from core.views import refusals_as_messages, refusals_on
from tenants.models import HELP_DESK, Account
from tenants.views.base import Visitor, own_page
from tenants.workloads import access, sharing, visits
from tenants.workloads.forms import ShareForm


@require_http_methods(["GET", "HEAD", "POST"])
@own_page
def share(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    tenant, home = visitor.tenant, access.home_of(visitor.tenant)
    courses = sorted(sharing.courses(tenant), key=lambda one: one.name in settings.PORTAL_BASE_WORKSPACES)
    form = ShareForm(courses, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            sharing.start(
                actor=visitor.actor,
                tenant=tenant,
                workspace_name=form.cleaned_data["workspace"],
                length=form.cleaned_data["length"],
                may_write=form.cleaned_data["level"] == "help",
            )
            messages.success(request, _("Your space is shared. Send them the link below."))
            return redirect("sharing")
    titles = {one.name: one.pretty_name for one in courses}
    context = {
        "form": form,
        "has_courses": bool(courses),
        "has_help_desk": Account.objects.filter(is_support=True).exists(),
        "home": home,
        "shares": [(titles.get(one.workspace), one) for one in tenant.current_shares],
        "link": settings.PORTAL_URL + reverse("workloads", args=[home.name]),
        "visits": visits.latest(home, tenant.created_at),
    }
    return render(request, "tenants/workloads/sharing.html", context)


@require_POST
@own_page
def share_with_help_desk(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    with refusals_as_messages(request):
        sharing.start(
            actor=visitor.actor,
            tenant=visitor.tenant,
            workspace_name=HELP_DESK,
            length=timedelta(days=1),
            may_write=False,
            files=request.POST.get("files") == "on",
        )
        messages.success(request, _("The help desk can look into your space now."))
    return redirect("sharing")


@require_POST
@own_page
def end(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    with refusals_as_messages(request):
        sharing.end(actor=visitor.actor, tenant=visitor.tenant, workspace_name=request.POST.get("workspace", ""))
        messages.success(request, _("They can no longer get into your space."))
    return redirect("sharing")
