"""Switching one's sandbox on and off, and resetting it."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from core import quantity
from core.sync.models import ManagedNamespace
from core.views import refusals_as_messages
from tenants import sandbox as services
from tenants.views import namespaces, usage_bars
from tenants.views.base import Visitor, ask, is_confirmed, own_page
from tenants.views.live import render_live


@require_safe
@own_page
def sandbox(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    tenant, barred = visitor.tenant, services.why_not_allowed(visitor.actor, visitor.tenant)
    space = namespaces.sandbox(tenant, barred=bool(barred))
    context = {
        "tenant": tenant,
        "space": space,
        "notice": namespaces.delay(tenant),
        "barred": barred,
        "managed": tenant.file_owns("createSandbox"),
        "size": {part: _size(part) for part in ("cpu", "memory")},
    }
    return render_live(request, "tenants/sandbox", context, busy=space.busy, status=f"{tenant.sandbox}: {space.label}")


def _size(part: str) -> str:
    """What a pod can really get: a limit without a request counts as both."""
    amounts = (settings.PORTAL_SANDBOX_QUOTA.get(f"{side}.{part}") for side in ("limits", "requests"))
    return usage_bars.amount(part, min(quantity.parse(amount) for amount in amounts if amount))


@require_POST
@own_page
def switch_on(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    with refusals_as_messages(request):
        services.switch(actor=visitor.actor, tenant=visitor.tenant, on=True)
        messages.success(request, _("Your sandbox is switched on."))
    return redirect("sandbox")


@own_page
def switch_off(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    if not visitor.tenant.create_sandbox:
        return redirect("sandbox")
    if not is_confirmed(request):
        return _warn(request, visitor.tenant.sandbox, _("Switch off your sandbox?"), _("Delete and switch off"))
    with refusals_as_messages(request):
        services.switch(actor=visitor.actor, tenant=visitor.tenant, on=False, confirmed=True)
        text = _("Your sandbox is switched off. If kubectl still works in it, run `kubectl config use-context %s`.")
        messages.success(request, text % visitor.tenant.personal.name)
    return redirect("sandbox")


@own_page
def reset(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    if not visitor.tenant.create_sandbox:
        return redirect("sandbox")
    if not is_confirmed(request):
        return _warn(request, visitor.tenant.sandbox, _("Reset your sandbox?"), _("Delete and start afresh"))
    with refusals_as_messages(request):
        services.reset(actor=visitor.actor, tenant=visitor.tenant)
        messages.success(request, _("Your sandbox starts afresh."))
    return redirect("sandbox")


def _warn(request: HttpRequest, namespace: ManagedNamespace, title: str, button: str) -> HttpResponse:
    pods, volumes = (int(quantity.parse(namespace.used.get(key, 0))) for key in ("pods", "persistentvolumeclaims"))
    losses = [
        ngettext("%d running pod", "%d running pods", pods) % pods if pods else _("All pods"),
        ngettext("%d volume and every file on it", "%d volumes and every file on them", volumes) % volumes
        if volumes
        else _("All volumes and every file on them"),
        _("All deployments, services, secrets and other objects"),
    ]
    text = _("Your personal space is not touched. Everything in `%s` is deleted at once, and nobody can bring it back:")
    return ask(
        request,
        heading=_("Sandbox"),
        title=title,
        text=text % namespace.name,
        losses=losses,
        confirm_label=button,
        cancel_url=reverse("sandbox"),
    )
