"""The export as a download."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from core.actor import Actor
from core.views import attachment
from portal.privacy import services
from tenants.views.base import Visitor, own_page


def download(actor: Actor, name: str) -> HttpResponse:
    return attachment(services.export(actor=actor, who=name), "application/json", f"{name}-data.json")


@require_safe
@own_page
def my_data(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    return download(visitor.actor, visitor.tenant.name)
