"""What a person did, and what was done to their account."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tenants.pages.history import History
from tenants.pages.visitor import Visitor, own_page

PAGE_SIZE = 30


@require_safe
@own_page
def activity(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    history = History(visitor.actor, visitor.tenant)
    page = Paginator(history.entries(), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "students/activity.html", {"page": page, "events": history.tell(list(page))})
