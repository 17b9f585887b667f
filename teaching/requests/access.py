"""Who may ask for what, and who sees a request."""

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from core.actor import Actor
from core.querysets import first_or_404
from teaching.requests.models import Request, RequestKind
from tenants.enrolment.access import managed_workspaces

FOR_A_COURSE = (RequestKind.QUOTA, RequestKind.BUDGET)


def visible_requests(actor: Actor) -> QuerySet[Request]:
    """An admin sees all. Anyone else sees their own, and what fellow managers asked for a workspace of theirs."""
    requests = Request.objects.select_related("tenant", "workspace")
    if actor.sees_all:
        return requests
    return requests.filter(
        Q(tenant_id=actor.tenant_id or 0) | Q(kind__in=FOR_A_COURSE, workspace__in=managed_workspaces(actor))
    )


def visible_request(actor: Actor, pk: int) -> Request:
    return first_or_404(visible_requests(actor).filter(pk=pk), _("There is no such request."))


def may_withdraw(actor: Actor, request: Request) -> bool:
    """Whoever asked may, and for a workspace's quota or budget any of its managers. An admin declines instead."""
    if request.tenant_id == actor.tenant_id:
        return True
    return request.kind in FOR_A_COURSE and managed_workspaces(actor).filter(pk=request.workspace_id or 0).exists()


def why_no_workspace(actor: Actor) -> str:
    """Why this actor may not ask for a new workspace; empty if they may."""
    open_to = settings.PORTAL_WORKSPACE_REQUESTS_FROM
    if open_to == "anyone" or (open_to == "managers" and managed_workspaces(actor).exists()):
        return ""
    if open_to == "managers":
        return _("Only someone who already manages a workspace can ask for one here. For your first, ask an admin.")
    return _("This site takes no requests for new workspaces. Please ask an admin.")


def why_no_override() -> str:
    return "" if settings.PORTAL_OVERRIDE_MAX_DAYS > 0 else _("This site takes no requests for a personal quota.")
