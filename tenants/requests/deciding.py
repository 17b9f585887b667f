"""An admin's answer. Approving makes the change through the same services as any other door."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from core import dates
from core.actor import Actor
from core.errors import Refused
from core.fields import clean_fields
from core.mail import outbox
from core.quota import QuotaSpec
from core.sync import lifecycle
from core.text import clean_text
from core.transactions import writing
from tenants import services as tenants
from tenants.enrolment import services as enrolment
from tenants.enrolment.models import Role
from tenants.requests import access, asking
from tenants.requests.models import Kind, Request, State
from workspaces import services as workspaces
from workspaces.models import Workspace

AMENDABLE: dict[str, tuple[str, ...]] = {
    Kind.WORKSPACE: ("workspace", "quota", "endsAt"),
    Kind.QUOTA: ("quota",),
    Kind.OVERRIDE: ("quota", "endsAt"),
}


@dataclass(frozen=True)
class Terms:
    """What approving grants."""

    workspace_name: str
    quota: QuotaSpec
    ends_at: datetime | None

    @classmethod
    def of(cls, request: Request, amendments: Mapping[str, Any]) -> "Terms":
        cleaners = {field: asking.FIELDS[request.kind][field] for field in AMENDABLE[request.kind]}
        cleaned = clean_fields(cleaners, amendments)
        return cls(
            cleaned.get("workspace") or request.workspace_name,
            cleaned.get("quota", request.quota),
            cleaned.get("endsAt", request.ends_at),
        )


@writing()
def approve(*, actor: Actor, request: Request, amendments: Mapping[str, Any] | None = None, answer: str = "") -> None:
    _require_undecided(actor, request)
    answer = clean_text("answer", answer, limit=asking.MAX_WORDS, required=False, lines=True)
    terms = Terms.of(request, amendments or {})
    dates.clean_future("endsAt", terms.ends_at)  # it may have passed while the request waited
    if request.kind == Kind.WORKSPACE:
        request.workspace, request.workspace_name = _create_workspace(actor, request, terms), terms.workspace_name
    elif request.kind == Kind.QUOTA:
        assert request.workspace  # deleting a workspace withdraws its requests
        workspaces.update(actor=actor, workspace=request.workspace, changes={"quota": terms.quota})
    elif terms.ends_at is None:
        raise Refused("endsAt", _("A personal quota needs an end date."))
    else:
        changes = {"quota": terms.quota, "quotaExpiresAt": terms.ends_at}
        tenants.update(actor=actor, tenant=request.tenant, changes=changes)
    request.granted_quota, request.granted_ends_at = terms.quota, terms.ends_at
    _answer(actor, request, State.APPROVED, answer)


@writing()
def decline(*, actor: Actor, request: Request, answer: str) -> None:
    _require_undecided(actor, request)
    answer = clean_text("answer", answer, limit=asking.MAX_WORDS, required=False, lines=True)
    if not answer:
        raise Refused("answer", _("Say why you decline, so that they know what to do next."))
    _answer(actor, request, State.DECLINED, answer)


def _require_undecided(actor: Actor, request: Request) -> None:
    access.visible_request(actor, request.pk)
    actor.require_admin()
    asking.require_open(request)


def _create_workspace(actor: Actor, request: Request, terms: Terms) -> Workspace:
    """It starts closed, with whoever asked as its manager."""
    try:
        lifecycle.require_free_name(Workspace, terms.workspace_name)
    except Refused as refusal:
        raise Refused("workspace", refusal.message) from None
    fields = {"prettyName": request.pretty_name, "quota": terms.quota, "endsAt": terms.ends_at}
    workspace = workspaces.create(actor=actor, name=terms.workspace_name, fields=fields)
    enrolment.set_role(actor=actor, tenant=request.tenant, workspace_name=workspace.name, role=Role.MANAGER)
    return workspace


def _answer(actor: Actor, request: Request, state: State, answer: str) -> None:
    asking.close(actor, request, state, answer)
    key = f"request decided {request.pk} {request.created_at}"
    outbox.post(key=key, to=request.tenant.email, template="request_decided", context={"asked": request})
