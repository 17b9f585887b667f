"""The lists under the Members tab: members, invited people and blocked people."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Count, F, QuerySet, Value
from django.db.models.functions import Coalesce, Lower, NullIf
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from core import word_search
from core.actor import Actor
from core.text import printable
from core.views import attachment
from teaching.rosters import services as roster
from teaching.views.base import managers_page, page_of
from tenants.enrolment import access
from tenants.enrolment.models import Invitation, Membership, Role
from workspaces.models import Workspace

_ORDERINGS: dict[str, Any] = {
    "name": Lower(Coalesce(NullIf("shown_last_name", Value("")), "tenant__username")),
    "username": Lower("tenant__username"),
    "role": Lower("role"),
    "since": F("since"),
}


def _searched(rows: QuerySet[Any], query: QueryDict, columns: Sequence[str]) -> QuerySet[Any]:
    return word_search.matching(rows, query.get("q"), columns)


def matching_members(actor: Actor, workspace: Workspace, query: QueryDict) -> QuerySet[Membership]:
    return _matching(actor, access.visible_members(actor, workspace), query)


def _matching(actor: Actor, members: QuerySet[Membership], query: QueryDict) -> QuerySet[Membership]:
    rows = access.with_shown(actor, members)
    if query.get("role") in Role.values:
        rows = rows.filter(role=query["role"])
    return _searched(rows, query, ("tenant__username", "shown_first_name", "shown_last_name", "shown_email"))


def matching_invitations(workspace: Workspace, query: QueryDict) -> QuerySet[Invitation]:
    return _searched(workspace.invitations.all(), query, ("username", "email", "first_name", "last_name"))


def _counts(workspace: Workspace, members: QuerySet[Membership]) -> dict[str, int]:
    roles = dict.fromkeys(Role.values, 0) | dict(members.order_by().values_list("role").annotate(Count("pk")))
    others = {"invited": workspace.invitations.count(), "blocked": workspace.blocks.count()}
    return {"all": sum(roles.values()), **roles, **others}


def _render(request: HttpRequest, workspace: Workspace, name: str, **context: Any) -> HttpResponse:
    context |= {"workspace": workspace, "list": name, "q": printable(request.GET.get("q"), 200)}
    return render(request, f"teaching/{name}.html", context)


@require_safe
@managers_page
def members(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    sort = request.GET.get("sort", "")
    sort = sort if sort.removeprefix("-") in _ORDERINGS else "name"
    column = _ORDERINGS[sort.removeprefix("-")]
    shown = ("role", "since", "introduced", "tenant__name", "tenant__username", "tenant__suspended_at")
    role = request.GET["role"] if request.GET.get("role") in Role.values else ""
    everyone = access.visible_members(actor, workspace)
    counts, rows = _counts(workspace, everyone), _matching(actor, everyone, request.GET).only(*shown)
    rows = rows.order_by(column.desc() if sort.startswith("-") else column.asc(), "tenant__username_key")
    page = page_of(request, rows, count=None if request.GET.get("q") else counts[role or "all"])
    return _render(request, workspace, "members", page=page, counts=counts, sort=sort, role=role)


@require_safe
@managers_page
def invited(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    rows = matching_invitations(workspace, request.GET).order_by(Lower("last_name"), "username", "email")
    counts = _counts(workspace, access.visible_members(actor, workspace))
    return _render(request, workspace, "invited", page=page_of(request, rows), counts=counts)


@require_safe
@managers_page
def blocked(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    rows = _searched(workspace.blocks.select_related("tenant"), request.GET, ("full_name", "tenant__username"))
    counts = _counts(workspace, access.visible_members(actor, workspace))
    return _render(request, workspace, "blocked", page=page_of(request, rows.order_by("-pk")), counts=counts)


@require_safe
@never_cache
@managers_page
def export(request: HttpRequest, actor: Actor, workspace: Workspace, extension: str) -> HttpResponse:
    if extension not in roster.FORMATS:
        raise Http404
    content, kind = roster.export(actor=actor, workspace=workspace, extension=extension)
    return attachment(content, kind, f"{workspace.name}.{extension}")
