"""What each of a manager's pages starts with."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse

from core.actor import Actor
from tenants.enrolment import access
from tenants.views.base import actor_of
from workspaces.models import Workspace

ManagersView = Callable[Concatenate[HttpRequest, Actor, Workspace, ...], HttpResponse]


def managers_page(view: ManagersView) -> Callable[..., HttpResponse]:
    """Turn the `name` in the address into an actor and a workspace. For anyone but its managers and admins: 404."""

    @wraps(view)
    def wrapped(request: HttpRequest, name: str, **arguments: Any) -> HttpResponse:
        actor = actor_of(request)
        return view(request, actor, access.workspace_to_manage(actor, name), **arguments)

    return wrapped


def staff_page(view: ManagersView) -> Callable[..., HttpResponse]:
    """The same for a page that assistants see too. They may send it no form: that is 403."""

    @wraps(view)
    def wrapped(request: HttpRequest, name: str, **arguments: Any) -> HttpResponse:
        actor = actor_of(request)
        workspace = access.workspace_for_staff(actor, name)
        if request.method not in ("GET", "HEAD") and getattr(workspace, "only_assisted", False):
            access.require_manager(actor, name)
        return view(request, actor, workspace, **arguments)

    return wrapped


PAGE_SIZE = 50


def page_of(request: HttpRequest, rows: Any, size: int = PAGE_SIZE, *, count: int | None = None) -> Page:
    """Give `count` if the number of rows is known already."""
    paginator = Paginator(rows, size)
    if count is not None:
        paginator.count = count
    return paginator.get_page(request.GET.get("page"))
