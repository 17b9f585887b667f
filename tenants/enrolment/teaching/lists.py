"""The lists under the Members tab: members, invited people and blocked people."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Count, F, Q, QuerySet, Value
from django.db.models.functions import Coalesce, Lower, NullIf
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from core.actor import Actor
from core.search import containing
from core.text import printable
from tenants.enrolment import access
from tenants.enrolment.models import Invitation, Membership, Role
from tenants.enrolment.roster import services as roster
from tenants.enrolment.teaching.frame import managers_page
from workspaces.models import Workspace

PAGE_SIZE = 50
_ORDERINGS: dict[str, Any] = {
    "name": Lower(Coalesce(NullIf("shown_last_name", Value("")), "tenant__username")),
    "username": Lower("tenant__username"),
    "role": Lower("role"),
    "since": F("since"),
}


def page_of(request: HttpRequest, rows: Any, size: int = PAGE_SIZE) -> Page:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def _searched(rows: QuerySet[Any], query: QueryDict, columns: Sequence[str]) -> QuerySet[Any]:
    for word in printable(query.get("q"), 200).split()[:10]:
        rows = rows.filter(containing(word, columns))
    return rows


def matching_members(actor: Actor, workspace: Workspace, query: QueryDict) -> QuerySet[Membership]:
    rows = access.with_shown(actor, access.visible_members(actor, workspace))
    if query.get("role") in Role.values:
        rows = rows.filter(role=query["role"])
    return _searched(rows, query, ("tenant__username", "shown_first_name", "shown_last_name", "shown_email"))


def matching_invitations(workspace: Workspace, query: QueryDict) -> QuerySet[Invitation]:
    return _searched(workspace.invitations.all(), query, ("username", "email", "first_name", "last_name"))


def _render(request: HttpRequest, actor: Actor, workspace: Workspace, name: str, **context: Any) -> HttpResponse:
    roles = {role: Count("pk", filter=Q(role=role)) for role in Role.values}
    counts = access.visible_members(actor, workspace).aggregate(all=Count("pk"), **roles)
    counts |= {"invited": workspace.invitations.count(), "blocked": workspace.blocks.count()}
    context |= {"workspace": workspace, "counts": counts, "list": name, "q": printable(request.GET.get("q"), 200)}
    return render(request, f"teaching/{name}.html", context)


@require_safe
@managers_page
def members(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    sort = request.GET.get("sort", "")
    sort = sort if sort.removeprefix("-") in _ORDERINGS else "name"
    column = _ORDERINGS[sort.removeprefix("-")]
    shown = ("role", "since", "introduced", "tenant__name", "tenant__username", "tenant__suspended_at")
    rows = matching_members(actor, workspace, request.GET).only(*shown)
    page = page_of(
        request, rows.order_by(column.desc() if sort.startswith("-") else column.asc(), "tenant__username_key")
    )
    role = request.GET["role"] if request.GET.get("role") in Role.values else ""
    return _render(request, actor, workspace, "members", page=page, sort=sort, role=role, sees_all=actor.sees_all)


@require_safe
@managers_page
def invited(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    rows = matching_invitations(workspace, request.GET).order_by(Lower("last_name"), "username", "email")
    return _render(request, actor, workspace, "invited", page=page_of(request, rows))


@require_safe
@managers_page
def blocked(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    rows = _searched(workspace.blocks.select_related("tenant"), request.GET, ("full_name", "tenant__username"))
    return _render(request, actor, workspace, "blocked", page=page_of(request, rows.order_by("-pk")))


@require_safe
@never_cache
@managers_page
def export(request: HttpRequest, actor: Actor, workspace: Workspace, extension: str) -> HttpResponse:
    if extension not in roster.FORMATS:
        raise Http404
    content, kind = roster.export(actor=actor, workspace=workspace, extension=extension)
    disposition = content_disposition_header(True, f"{workspace.name}.{extension}")
    return HttpResponse(content, kind, headers={"Content-Disposition": disposition})
