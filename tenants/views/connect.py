"""From nothing installed to a working kubectl."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.timesince import timeuntil
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from core import quantity
from core.errors import Fault
from core.kube.grants import SERVICE_TYPES
from core.quota import Quota
from core.views import refusals_as_messages
from tenants.credentials import kubeconfig, services
from tenants.credentials.kubeconfig import as_download
from tenants.enrolment.entitlements import Entitlements
from tenants.models import Tenant
from tenants.quota import Breakdown
from tenants.views import namespaces
from tenants.views.base import Visitor, ask, is_confirmed, own_page, systems


@require_safe
@own_page
def connect(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    now, tenant, offered = timezone.now(), visitor.tenant, services.offered()
    method = request.GET.get("with", "")
    method = method if method in offered else next(iter(offered), "")
    expiry = services.tokens_expire_at(tenant)
    context = {
        "tenant": tenant,
        "personal": namespaces.personal(tenant),
        "no_quota": Breakdown.of(tenant).granted == Quota(),
        "offered": offered,
        "method": method,
        "file": kubeconfig.file_name(),
        "lifetime": timeuntil(now + services.token_lifetime(), now),
        "expiry": namespaces.moment(expiry) if expiry and expiry > now else "",
        "instances_only": settings.PORTAL_CROWNLABS,
        "host_suffix": _host_suffix(tenant),
        "open_services": any(quantity.parse(settings.PORTAL_NAMESPACE_LIMITS.get(key, 0)) for key in SERVICE_TYPES),
        "local": getattr(settings, "LOCAL_STACK", False),
        **systems(request),
    }
    return render(request, "tenants/connect.html", context)


def _host_suffix(tenant: Tenant) -> str:
    """How the host names of their Ingresses must end, where they run programs. Empty without the permission."""
    if not settings.PORTAL_INGRESS_DOMAIN or not Entitlements.of(tenant).permissions.ingress:
        return ""
    namespace = tenant.sandbox if settings.PORTAL_CROWNLABS else tenant.personal
    return f".{namespace.name}.{settings.PORTAL_INGRESS_DOMAIN}"


@require_POST
@own_page
def download(request: HttpRequest, visitor: Visitor, method: str) -> HttpResponse:
    issue = services.issue_token if method == "token" else services.download
    with refusals_as_messages(request):
        try:
            return as_download(issue(actor=visitor.actor, tenant=visitor.tenant))
        except Fault as fault:
            return render(request, "tenants/no_file.html", {"fault": fault}, status=503)
    return redirect("connect")


@own_page
def revoke(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    back = f"{reverse('connect')}?with=token"
    if not is_confirmed(request):
        return ask(
            request,
            heading=_("Connect"),
            title=_("Revoke all your cluster tokens?"),
            text=_("Every file with a token that you have downloaded stops working. What you run keeps running."),
            confirm_label=_("Revoke tokens"),
            cancel_url=back,
        )
    with refusals_as_messages(request):
        if services.revoke_tokens(actor=visitor.actor, tenant=visitor.tenant):
            messages.success(request, _("Your tokens are revoked. They stop working within seconds."))
        else:
            messages.warning(request, _("We cannot reach the cluster now. Your tokens stop working as soon as we can."))
    return redirect(back)
