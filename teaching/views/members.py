"""The lists under the Members tab: members, invited people and blocked people."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db.models import Case, Count, Exists, F, OuterRef, QuerySet, Value, When
from django.db.models.functions import Coalesce, Lower, NullIf
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from core import word_search
from core.actor import Actor, Door
from core.prepared import Argument, prepared
from core.text import printable
from core.views import attachment
from teaching.rosters import services as roster
from teaching.views.base import PAGE_SIZE, managers_page, page_of, staff_page
from tenants.enrolment import access
from tenants.enrolment.models import Block, Invitation, Membership, ShownRole
from tenants.models import Tenant
from workspaces.models import Workspace

_SHOWN_ROLE = Case(When(access.ASSISTS, then=Value(ShownRole.ASSISTANT.value)), default="role")
_ORDERINGS: dict[str, Any] = {
    "name": Lower(Coalesce(NullIf("shown_last_name", Value("")), "tenant__username")),
    "username": Lower("tenant__username"),
    "role": _SHOWN_ROLE,
    "since": F("since"),
}


def _searched(rows: QuerySet[Any], query: Mapping[str, Any], columns: Sequence[str]) -> QuerySet[Any]:
    return word_search.matching(rows, query.get("q"), columns)


def matching_members(actor: Actor, workspace: Workspace, query: QueryDict) -> QuerySet[Membership]:
    return _matching(actor, access.visible_members(actor, workspace), query)


def _matching(actor: Actor, members: QuerySet[Membership], query: Mapping[str, Any]) -> QuerySet[Membership]:
    rows = access.with_shown(actor, members)
    if (role := query.get("role")) in ShownRole.values:
        rows = rows.filter(access.ASSISTS) if role == ShownRole.ASSISTANT else rows.filter(~access.ASSISTS, role=role)
    return _searched(rows, query, ("tenant__username", "shown_first_name", "shown_last_name", "shown_email"))


def matching_invitations(workspace: Workspace, query: QueryDict) -> QuerySet[Invitation]:
    return _searched(workspace.invitations.all(), query, ("username", "email", "first_name", "last_name"))


@prepared
def _counted(pk: Argument, name: Argument) -> QuerySet[Any, tuple[str, int]]:
    """The deleted are few, so leaving them out is cheaper than looking at every member's tenant."""
    deleted = Tenant.objects.filter(pk=OuterRef("tenant"), deleted_at__isnull=False)
    roles = Membership.objects.filter(~Exists(deleted), workspace=name).values_list(_SHOWN_ROLE)
    invited = Invitation.objects.filter(workspace=pk).values_list(Value("invited"))
    blocked = Block.objects.filter(workspace=pk).values_list(Value("blocked"))
    counts = [rows.order_by().annotate(Count("pk")) for rows in (roles, invited, blocked)]
    return counts[0].union(*counts[1:], all=True)


def _counts(workspace: Workspace) -> dict[str, int]:
    counts = dict.fromkeys([*ShownRole.values, "invited", "blocked"], 0) | dict(_counted(workspace.pk, workspace.name))
    return {"all": sum(counts[role] for role in ShownRole.values), **counts}


def _listed(actor: Actor, name: str, query: Mapping[str, Any], sort: str) -> QuerySet[Membership]:
    column = _ORDERINGS[sort.removeprefix("-")]
    shown = ("role", "assistant", "since", "introduced", "tenant__name", "tenant__username", "tenant__suspended_at")
    rows = _matching(actor, access.members_of(name), query).only(*shown)
    return rows.order_by(column.desc() if sort.startswith("-") else column.asc(), "tenant__username_key")


@prepared
def _first_page(viewer: Argument, name: Argument, *, sees_all: bool, role: str, sort: str) -> QuerySet[Membership]:
    return _listed(Actor("", Door.PAGE, sees_all, tenant_id=viewer), name, {"role": role}, sort)[:PAGE_SIZE]


def _render(request: HttpRequest, workspace: Workspace, name: str, **context: Any) -> HttpResponse:
    context |= {"workspace": workspace, "list": name, "q": printable(request.GET.get("q"), 200)}
    return render(request, f"teaching/{name}.html", context)


@require_safe
@staff_page
def members(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    sort = request.GET.get("sort", "")
    sort = sort if sort.removeprefix("-") in _ORDERINGS else "name"
    role = request.GET["role"] if request.GET.get("role") in ShownRole.values else ""
    counts = _counts(workspace)
    rows: Iterable[Membership]
    if request.GET.keys() & {"q", "page"}:
        rows = _listed(actor, workspace.name, request.GET, sort)
    else:
        rows = _first_page(actor.tenant_id, workspace.name, sees_all=actor.sees_all, role=role, sort=sort)
    page = page_of(request, rows, count=None if request.GET.get("q") else counts[role or "all"])
    return _render(request, workspace, "members", page=page, counts=counts, sort=sort, role=role)


@require_safe
@staff_page
def invited(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    rows = matching_invitations(workspace, request.GET).order_by(Lower("last_name"), "username", "email")
    counts = _counts(workspace)
    return _render(request, workspace, "invited", page=page_of(request, rows), counts=counts)


@require_safe
@managers_page
def blocked(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    rows = _searched(workspace.blocks.select_related("tenant"), request.GET, ("full_name", "tenant__username"))
    counts = _counts(workspace)
    return _render(request, workspace, "blocked", page=page_of(request, rows.order_by("-pk")), counts=counts)


@require_safe
@never_cache
@staff_page
def export(request: HttpRequest, actor: Actor, workspace: Workspace, extension: str) -> HttpResponse:
    if extension not in roster.FORMATS:
        raise Http404
    content, kind = roster.export(actor=actor, workspace=workspace, extension=extension)
    return attachment(content, kind, f"{workspace.name}.{extension}")
