"""The list of workspaces, one workspace, and joining or leaving it."""

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from core import losses, quantity
from core.errors import NotFound
from core.quota import is_extended, quota_key
from core.text import printable
from core.views import refusals_as_messages
from core.word_search import folded, matching
from tenants.enrolment import access, services
from tenants.enrolment.models import Role
from tenants.models import Tenant
from tenants.quota import Breakdown
from tenants.views import first_steps, usage_bars
from tenants.views.base import Visitor, actor_of, ask, is_confirmed, own_page, tenant_of
from tenants.views.workspace_cards import WorkspaceCard, other_cards, own_cards

PAGE_SIZE = 24
MAX_SEARCH = 100


@require_safe
@never_cache
def workspaces(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    tenant = tenant_of(actor)
    own = own_cards(tenant) if tenant else []
    search = printable(request.GET.get("q"), MAX_SEARCH)
    others = access.visible_workspaces(actor).filter(deleted_at=None).exclude(name__in=[card.name for card in own])
    found = other_cards(tenant, list(matching(others, search, ("name", "pretty_name", "description"))))
    found.sort(key=lambda card: (not card.offer, folded(card.title)))
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "tenant": tenant,
        "own": own,
        "page": page,
        "search": search,
        "sees_all": actor.sees_all,
        "onward": tenant and first_steps.onward(tenant, "workspaces"),
    }
    return render(request, "tenants/workspaces.html", context)


def _own_card(tenant: Tenant | None, name: str) -> WorkspaceCard | None:
    return next((card for card in own_cards(tenant) if card.name == name), None) if tenant else None


@require_safe
@never_cache
def workspace(request: HttpRequest, name: str) -> HttpResponse:
    actor = actor_of(request)
    tenant = tenant_of(actor)
    card = _own_card(tenant, name)
    if card is None:
        [card] = other_cards(tenant, [get_object_or_404(access.visible_workspaces(actor), name=name)])
    context = {
        "tenant": tenant,
        "card": card,
        "manages": card.workspace and (actor.sees_all or card.role == Role.MANAGER),
        "is_inside": actor.sees_all or card.role in (Role.USER, Role.MANAGER),
        "held": access.why_not_leave(actor, tenant, name) if tenant and card.role else "",
    }
    return render(request, "tenants/workspace.html", context)


@require_POST
@own_page
def join(request: HttpRequest, visitor: Visitor, name: str) -> HttpResponse:
    wanted = access.visible_workspaces(visitor.actor).filter(name=name).first()
    if wanted is None:
        return _out_of_sight(request, _("That workspace is no longer open to join. Ask its teacher to add you."))
    with refusals_as_messages(request):
        if services.join(actor=visitor.actor, tenant=visitor.tenant, workspace=wanted) == Role.CANDIDATE:
            messages.success(request, _("You asked to join %s. One of its teachers will decide.") % wanted.pretty_name)
        else:
            messages.success(request, _("You are now in %s.") % wanted.pretty_name)
    return redirect("workspaces")


def _out_of_sight(request: HttpRequest, explanation: str) -> HttpResponse:
    """For a button of ours. The answer is the same whether or not such a workspace exists."""
    if "shown" not in request.GET:
        raise NotFound(_("There is no such workspace."))
    messages.warning(request, explanation)
    return redirect("workspaces")


@own_page
def leave(request: HttpRequest, visitor: Visitor, name: str) -> HttpResponse:
    """`shown` in the query is the role that the page with the button showed."""
    card, shown = _own_card(visitor.tenant, name), request.GET.get("shown")
    if card is None:
        gone = _("Your request is no longer waiting, so there is nothing to withdraw.")
        gone = gone if shown == Role.CANDIDATE else _("You are no longer in that workspace.")
        if shown or not access.visible_workspaces(visitor.actor).filter(name=name).exists():
            return _out_of_sight(request, gone)
        return redirect("workspace", name)
    if shown and shown != card.role:
        approved = _("Your request was approved meanwhile, so you are in %s. Nothing was withdrawn.")
        moved = _("Your place in %s has changed meanwhile, so nothing was done.")
        messages.warning(request, (approved if shown == Role.CANDIDATE else moved) % card.title)
        return redirect("workspace", name)
    if reason := access.why_not_leave(visitor.actor, visitor.tenant, name):
        messages.error(request, reason)
        return redirect("workspace", name)
    asked = card.role == Role.CANDIDATE
    if not is_confirmed(request):
        return ask(
            request,
            heading=card.title,
            title=(_("Withdraw your request to join %s?") if asked else _("Leave %s?")) % card.title,
            losses=[] if asked else _consequences(visitor.tenant, card),
            confirm_label=_("Withdraw request") if asked else _("Leave workspace"),
            cancel_url=reverse("workspace", args=[name]),
            action_url=reverse("leave-workspace", args=[name], query={"shown": card.role}),
        )
    with refusals_as_messages(request):
        services.leave(actor=visitor.actor, tenant=visitor.tenant, workspace_name=name, role=card.role)
        messages.success(
            request, (_("You withdrew your request to join %s.") if asked else _("You left %s.")) % card.title
        )
    return redirect("workspaces")


def _consequences(tenant: Tenant, card: WorkspaceCard) -> list[str]:
    breakdown = Breakdown.of(tenant)
    after = breakdown.without(card.name).granted
    is_over = False
    if after == breakdown.granted:
        found = [_("Your quota stays the same.")]
    else:
        text = ngettext(
            "Your quota drops to %(cpu)s, %(memory)s of memory and %(instances)s instance.",
            "Your quota drops to %(cpu)s, %(memory)s of memory and %(instances)s instances.",
            after.instances,
        )
        found = [text % usage_bars.in_words(after, breakdown.granted)]
        if left := usage_bars.losses(breakdown.granted, after):
            found.append(_("You are left with %s.") % left)
        limits = {quota_key(name): after.amount(name) for name in filter(is_extended, breakdown.granted.other)}
        limits |= {"limits.cpu": after.cpu, "limits.memory": after.memory}
        if is_over := any(quantity.parse(tenant.personal.used.get(key, 0)) > most for key, most in limits.items()):
            found.append(_("You use more than that now, so nothing new will start until you free some."))
    if is_over and settings.PORTAL_STOP_OVER_QUOTA and tenant.personal.enforced:
        found.append(_("Files in your own spaces stay. If you do not free enough, your newest programs are stopped."))
    else:
        found.append(_("Files in your own spaces stay, and what runs there keeps running."))
    found += losses.of(workspace=card.name, tenants=[tenant.name])
    if card.role == Role.MANAGER:
        found.append(_("You will no longer manage it."))
    if card.assists:
        found.append(_("You will no longer be an assistant in it."))
    if card.offer != Role.USER:
        found.append(_("To come back, you need a manager to let you in."))
    return found
