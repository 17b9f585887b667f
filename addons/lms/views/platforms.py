"""The admins' pages: platforms, registration links and the tool's key."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from addons.lms.forms import NewPlatformForm, PlatformForm, RegistrationLinkForm, service_fields
from addons.lms.models import ToolKey
from addons.lms.services import platforms, registration
from addons.lms.views.tab import page
from core.actor import Actor
from core.views import refusals_as_messages, refusals_on
from tenants.views.base import actor_of, ask, is_confirmed


def _admin(request: HttpRequest) -> Actor:
    (actor := actor_of(request)).require_sees_all()
    return actor


@page
@never_cache
def overview(request: HttpRequest) -> HttpResponse:
    actor, address = _admin(request), ""
    form = RegistrationLinkForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            address = registration.issue_link(actor=actor, fields=service_fields(form.cleaned_data))
            form = RegistrationLinkForm()
    context = {
        "platforms": platforms.visible(actor),
        "waiting": registration.waiting_links(),
        "key": ToolKey.objects.filter(retired_at=None).only("created_at").first(),
        "form": form,
        "address": address,
    }
    return render(request, "addons/lms/platforms.html", context)


@page
def new(request: HttpRequest) -> HttpResponse:
    actor, form = _admin(request), NewPlatformForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            platform = platforms.create(actor=actor, fields=service_fields(form.cleaned_data))
            messages.success(request, _("%s is registered.") % platform.name)
            return redirect("lms-platforms")
    return render(request, "addons/lms/platform.html", {"form": form, "urls": registration.tool_urls()})


@page
def edit(request: HttpRequest, name: str) -> HttpResponse:
    actor = _admin(request)
    platform = platforms.find(actor, name)
    stored = {field: getattr(platform, field) for field in PlatformForm.base_fields}
    stored |= {field: " ".join(stored[field]) for field in ("hosts", "deployment_ids")}
    form = PlatformForm(request.POST if request.method == "POST" else None, initial=stored)
    if form.is_valid():
        with refusals_on(form):
            platforms.update(actor=actor, platform=platform, changes=service_fields(form.changed_values()))
            messages.success(request, _("Saved."))
            return redirect("lms-platforms")
    context = {"form": form, "platform": platform, "urls": registration.tool_urls()}
    return render(request, "addons/lms/platform.html", context | {"links": platform.links.select_related("workspace")})


@page
def delete(request: HttpRequest, name: str) -> HttpResponse:
    actor = _admin(request)
    platform = platforms.find(actor, name)
    if not is_confirmed(request):
        count = platform.links.count()
        unlinked = ngettext(
            "%d course is unlinked. Its members stay.", "%d courses are unlinked. Their members stay.", count
        )
        return ask(
            request,
            heading=platform.name,
            title=_("Remove %s?") % platform.name,
            losses=[_("Nobody can open the portal from it any more."), *([unlinked % count] if count else [])],
            confirm_label=_("Remove"),
            cancel_url=reverse("lms-platform", args=[name]),
        )
    with refusals_as_messages(request):
        platforms.delete(actor=actor, platform=platform)
        messages.success(request, _("%s is removed.") % platform.name)
    return redirect("lms-platforms")


@require_POST
def revoke_link(request: HttpRequest) -> HttpResponse:
    with refusals_as_messages(request):
        registration.revoke_link(actor=_admin(request), name=request.POST.get("name", ""))
        messages.success(request, _("The link no longer works."))
    return redirect("lms-platforms")


@require_POST
def rotate_key(request: HttpRequest) -> HttpResponse:
    with refusals_as_messages(request):
        platforms.rotate_key(actor=_admin(request))
        messages.success(request, _("The portal signs with a new key. Platforms fetch it by themselves."))
    return redirect("lms-platforms")
