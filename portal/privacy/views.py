"""The export as a download."""

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from core.actor import Actor
from portal.privacy import services
from tenants.views.base import Visitor, own_page


def download(actor: Actor, name: str) -> HttpResponse:
    headers = {
        "Content-Disposition": content_disposition_header(True, f"{name}-data.json"),
        "Cache-Control": "no-store",
    }
    return HttpResponse(services.export(actor=actor, who=name), content_type="application/json", headers=headers)


@require_safe
@own_page
def my_data(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    return download(visitor.actor, visitor.tenant.name)
