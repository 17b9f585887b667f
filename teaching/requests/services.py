"""Making, withdrawing, approving and declining requests. Fields have the names that the API gives them.

Approving makes the change through the same services as any other edit.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from core import dates, names
from core.actor import Actor
from core.audit.models import record
from core.errors import Forbidden, Refused
from core.fields import Cleaners, clean_fields
from core.mail import outbox
from core.quota import Quota, QuotaSpec, clean_quota, keeping, whole
from core.sync import edits, lifecycle
from core.text import clean_choice, clean_text, timestamp
from core.transactions import editing, writing
from teaching.assignments.services import budgets
from teaching.requests import access
from teaching.requests.models import Request, RequestKind, RequestState
from tenants import services as tenants
from tenants.enrolment import services as enrolment
from tenants.enrolment.access import managed_workspaces, require_visible
from tenants.enrolment.models import Role
from tenants.models import Tenant
from tenants.quota import Breakdown
from workspaces import services as workspaces
from workspaces.models import Workspace

MAX_OPEN = 5
MAX_A_DAY = 20
MAX_MEMBERS = 20_000
MAX_WORDS = 2000


def _clean_members(value: object) -> int | None:
    if value is not None and (type(value) is not int or not 1 <= value <= MAX_MEMBERS):
        raise Refused("expectedMembers", _("This must be a whole number from 1 to %d.") % MAX_MEMBERS)
    return value


_COMMON: Cleaners = {
    "quota": lambda value: clean_quota(value, min_instances=1),
    "reason": lambda value: clean_text("reason", value, limit=MAX_WORDS, lines=True),
}
_END: Cleaners = {"endsAt": lambda value: dates.clean_future("endsAt", value)}
FIELDS: dict[str, Cleaners] = {
    RequestKind.WORKSPACE: {
        "prettyName": lambda value: clean_text("prettyName", value),
        "workspace": lambda value: names.clean_name("workspace", value) if value else "",
        "expectedMembers": _clean_members,
        **_COMMON,
        **_END,
    },
    RequestKind.QUOTA: {"workspace": lambda value: names.clean_name("workspace", value), **_COMMON},
    RequestKind.BUDGET: {
        "workspace": lambda value: names.clean_name("workspace", value),
        **_COMMON,
        "quota": lambda value: clean_quota(value, min_instances=0),
    },
    RequestKind.OVERRIDE: {**_COMMON, **_END, "quota": lambda value: clean_quota(value, min_instances=0)},
}
REQUIRED: dict[str, str] = {
    RequestKind.WORKSPACE: "prettyName",
    RequestKind.QUOTA: "workspace",
    RequestKind.BUDGET: "workspace",
    RequestKind.OVERRIDE: "endsAt",
}


def ask(*, actor: Actor, kind: str, fields: Mapping[str, Any]) -> Request:
    """Ask in the actor's own name."""
    with editing(Tenant.objects.filter(pk=actor.tenant_id or 0)):
        kind = clean_choice("kind", kind, RequestKind.values)
        tenant = Tenant.objects.filter(pk=actor.tenant_id or 0, deleted_at=None, suspended_at=None).first()
        if tenant is None:
            raise Forbidden(_("Only someone with a lab account can make a request."))
        cleaned = clean_fields(FIELDS[kind], fields, required=(REQUIRED[kind], "quota", "reason"))
        request = Request(
            kind=kind,
            tenant=tenant,
            reason=cleaned["reason"],
            quota=cleaned["quota"],
            ends_at=cleaned.get("endsAt"),
            workspace_name=cleaned.get("workspace", ""),
            pretty_name=cleaned.get("prettyName", ""),
            expected_members=cleaned.get("expectedMembers"),
        )
        check = {
            RequestKind.WORKSPACE: _for_workspace,
            RequestKind.QUOTA: _for_quota,
            RequestKind.BUDGET: _for_budget,
            RequestKind.OVERRIDE: _for_override,
        }
        check[RequestKind(kind)](actor, request)
        _require_room(tenant)
        request.save()
        _audit(actor, request, "ask", after={"quota": request.quota, "endsAt": timestamp(request.ends_at)})
        return request


def withdraw(*, actor: Actor, request: Request) -> None:
    with editing(request.tenant):
        access.visible_request(actor, request.pk)
        if not access.may_withdraw(actor, request):
            raise Forbidden(_("Only whoever asked can withdraw a request. An admin can decline it."))
        require_open(request)
        close(actor, request, RequestState.WITHDRAWN)


def require_open(request: Request) -> None:
    """Read it again now that we hold the write lock, so that of two admins only one decides."""
    request.refresh_from_db()
    if not request.is_open:
        said: dict[str, str] = {
            RequestState.APPROVED: _("This request was already approved by `%s`."),
            RequestState.DECLINED: _("This request was already declined by `%s`."),
            RequestState.WITHDRAWN: _("This request was already withdrawn by `%s`."),
        }
        raise Refused("", said[request.state] % request.closed_by)


def close(actor: Actor, request: Request, state: RequestState, answer: str = "") -> None:
    request.state, request.answer, request.closed_at, request.closed_by = state, answer, timezone.now(), actor.name
    request.save()
    verb = {RequestState.APPROVED: "approve", RequestState.DECLINED: "decline"}.get(state, "withdraw")
    _audit(actor, request, verb, note=answer)


def _audit(actor: Actor, request: Request, verb: str, **details: Any) -> None:
    record(actor, f"{verb} {request.kind}", "request", str(request.pk), **details)


def _open(**conditions: Any) -> bool:
    return Request.objects.filter(state=RequestState.OPEN, **conditions).exists()


def _require_room(tenant: Tenant) -> None:
    if tenant.requests.filter(state=RequestState.OPEN).count() >= MAX_OPEN:
        raise Refused("", _("You have %d requests waiting. Withdraw one, or wait for an answer.") % MAX_OPEN)
    if tenant.requests.filter(created_at__gt=timezone.now() - timedelta(days=1)).count() >= MAX_A_DAY:
        raise Refused("", _("You have made %d requests in a day. Please try again tomorrow.") % MAX_A_DAY)


def _require_more(request: Request, present: Quota) -> None:
    if not Quota.of(request.quota).exceeds(present):
        raise Refused("quota", _("This is no more than there is now. Ask for the whole amount, not the extra."))


def _for_workspace(actor: Actor, request: Request) -> None:
    if reason := access.why_no_workspace(actor):
        raise Forbidden(reason)
    if _open(kind=RequestKind.WORKSPACE, tenant=request.tenant, pretty_name=request.pretty_name):
        raise Refused("prettyName", _("You have already asked for `%s`.") % request.pretty_name)
    # Whether the name is free is left to the admin: a refusal here would reveal closed workspaces.
    request.workspace_name = request.workspace_name or names.slug(request.pretty_name)[:48].strip("-") or "course"


def _managed(actor: Actor, request: Request) -> Workspace:
    require_visible(actor, request.workspace_name)
    workspace: Workspace | None = managed_workspaces(actor).filter(name=request.workspace_name).first()
    if workspace is None:
        raise Forbidden(_("Only a manager of this workspace can ask for more quota for it."))
    request.workspace, request.pretty_name = workspace, workspace.pretty_name
    return workspace


def _for_quota(actor: Actor, request: Request) -> None:
    workspace = _managed(actor, request)
    edits.require_unowned(actor, workspace, "quota")
    if _open(kind=RequestKind.QUOTA, workspace=workspace):
        raise Refused("", _("A request for more quota for this workspace is already waiting. Withdraw it first."))
    request.quota = keeping(workspace.quota, request.quota)
    _require_more(request, Quota.of(workspace.quota))


def _for_budget(actor: Actor, request: Request) -> None:
    workspace = _managed(actor, request)
    if _open(kind=RequestKind.BUDGET, workspace=workspace):
        raise Refused("", _("A request for a larger budget for this workspace is already waiting. Withdraw it first."))
    request.quota = keeping(budgets.of(workspace), request.quota)
    _require_more(request, Quota.of(budgets.of(workspace)))


def present_quota(request: Request) -> Any:
    """What the request would replace, if anything."""
    if request.kind == RequestKind.BUDGET and request.workspace:
        return budgets.of(request.workspace)
    holder = request.tenant if request.kind == RequestKind.OVERRIDE else request.workspace
    return holder.quota if holder else None


def _for_override(actor: Actor, request: Request) -> None:
    if reason := access.why_no_override():
        raise Forbidden(reason)
    edits.require_unowned(actor, request.tenant, "quota")
    if request.ends_at is None:
        raise Refused("endsAt", _("A personal quota needs an end date."))
    if dates.days_until(request.ends_at) > settings.PORTAL_OVERRIDE_MAX_DAYS:
        raise Refused("endsAt", _("You can ask for %d days at most.") % settings.PORTAL_OVERRIDE_MAX_DAYS)
    if _open(kind=RequestKind.OVERRIDE, tenant=request.tenant):
        raise Refused("", _("Your request for a personal quota is still waiting. Withdraw it to make another."))
    # Measured against the workspaces alone, so that a running override can be asked for again to extend it.
    breakdown, request.quota = Breakdown.of(request.tenant), keeping(request.tenant.quota, request.quota)
    _require_more(request, breakdown.total.capped(breakdown.caps))


AMENDABLE: dict[str, tuple[str, ...]] = {
    RequestKind.WORKSPACE: ("workspace", "quota", "endsAt"),
    RequestKind.QUOTA: ("quota",),
    RequestKind.BUDGET: ("quota",),
    RequestKind.OVERRIDE: ("quota", "endsAt"),
}


@dataclass(frozen=True)
class Grant:
    """What approving grants."""

    workspace_name: str
    quota: QuotaSpec
    ends_at: datetime | None

    @classmethod
    def of(cls, request: Request, amendments: Mapping[str, Any]) -> "Grant":
        cleaners = {field: FIELDS[request.kind][field] for field in AMENDABLE[request.kind]}
        asked = keeping(present_quota(request), request.quota)
        if "quota" in amendments:
            amendments = {**amendments, "quota": keeping(asked, amendments["quota"])}
        cleaned = clean_fields(cleaners, amendments)
        return cls(
            cleaned.get("workspace") or request.workspace_name,
            cleaned.get("quota", asked),
            cleaned.get("endsAt", request.ends_at),
        )


@writing()
def approve(*, actor: Actor, request: Request, amendments: Mapping[str, Any] | None = None, answer: str = "") -> None:
    _require_undecided(actor, request)
    answer = clean_text("answer", answer, limit=MAX_WORDS, required=False, lines=True)
    terms = Grant.of(request, amendments or {})
    dates.clean_future("endsAt", terms.ends_at)  # it may have passed while the request waited
    if request.kind == RequestKind.WORKSPACE:
        request.workspace, request.workspace_name = _create_workspace(actor, request, terms), terms.workspace_name
    elif request.kind == RequestKind.QUOTA:
        assert request.workspace  # deleting a workspace withdraws its requests
        workspaces.update(actor=actor, workspace=request.workspace, changes={"quota": whole(terms.quota)})
    elif request.kind == RequestKind.BUDGET:
        assert request.workspace
        budgets.change(actor=actor, workspace=request.workspace, changes={"quota": whole(terms.quota)})
    elif terms.ends_at is None:
        raise Refused("endsAt", _("A personal quota needs an end date."))
    else:
        changes = {"quota": whole(terms.quota), "quotaExpiresAt": terms.ends_at}
        tenants.update(actor=actor, tenant=request.tenant, changes=changes)
    request.granted_quota, request.granted_ends_at = terms.quota, terms.ends_at
    _answer(actor, request, RequestState.APPROVED, answer)


@writing()
def decline(*, actor: Actor, request: Request, answer: str) -> None:
    _require_undecided(actor, request)
    answer = clean_text("answer", answer, limit=MAX_WORDS, required=False, lines=True)
    if not answer:
        raise Refused("answer", _("Say why you decline, so that they know what to do next."))
    _answer(actor, request, RequestState.DECLINED, answer)


def _require_undecided(actor: Actor, request: Request) -> None:
    access.visible_request(actor, request.pk)
    actor.require_admin()
    require_open(request)


def _create_workspace(actor: Actor, request: Request, terms: Grant) -> Workspace:
    """It starts closed, with whoever asked as its manager."""
    try:
        lifecycle.require_free_name(Workspace, terms.workspace_name)
    except Refused as refusal:
        raise Refused("workspace", refusal.message) from None
    fields = {"prettyName": request.pretty_name, "quota": terms.quota, "endsAt": terms.ends_at}
    workspace = workspaces.create(actor=actor, name=terms.workspace_name, fields=fields)
    enrolment.set_role(actor=actor, tenant=request.tenant, workspace_name=workspace.name, role=Role.MANAGER)
    return workspace


def _answer(actor: Actor, request: Request, state: RequestState, answer: str) -> None:
    close(actor, request, state, answer)
    key = f"request decided {request.pk} {request.created_at}"
    outbox.post(key=key, to=request.tenant.email, template="request_decided", context={"asked": request})
