"""A manager's actions on one member or on many, all or nothing, and blocks against coming back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core import bulk
from core.actor import Actor
from core.audit.models import record, record_many
from core.errors import NotFound, Refused
from core.text import clean_choice, printable
from core.transactions import editing
from tenants.enrolment import access, memberships
from tenants.enrolment.models import Block, Membership, Profile, Role, ShownRole
from tenants.models import Tenant
from workspaces.models import Workspace

MAX_SELECTED = 20_000


class MemberAction(models.TextChoices):
    APPROVE = "approve", gettext_lazy("Approve")
    REJECT = "reject", gettext_lazy("Reject")
    PROMOTE = "promote", gettext_lazy("Make manager")
    DEMOTE = "demote", gettext_lazy("Make member")
    MAKE_ASSISTANT = "makeAssistant", gettext_lazy("Make assistant")
    END_ASSISTANT = "endAssistant", gettext_lazy("End assistant’s rights")
    REMOVE = "remove", gettext_lazy("Remove")


# The roles that each action applies to, and the role it leaves.
_MOVES: dict[str, tuple[Collection[str], str | None]] = {
    MemberAction.APPROVE: ([Role.CANDIDATE], Role.USER),
    MemberAction.REJECT: ([Role.CANDIDATE], None),
    MemberAction.PROMOTE: ([Role.USER, ShownRole.ASSISTANT], Role.MANAGER),
    MemberAction.DEMOTE: ([Role.MANAGER], Role.USER),
    MemberAction.MAKE_ASSISTANT: ([Role.USER], ShownRole.ASSISTANT),
    MemberAction.END_ASSISTANT: ([ShownRole.ASSISTANT], Role.USER),
    MemberAction.REMOVE: (ShownRole.values, None),
}
_ONLY_THE_MARK = (MemberAction.MAKE_ASSISTANT, MemberAction.END_ASSISTANT)  # which no GitOps file owns


@dataclass(frozen=True)
class MemberEffect:
    """What an action means for one person. `last_course`: no other workspace gives them quota."""

    name: str
    profile: Profile
    before: str
    after: str | None
    last_course: bool


@dataclass(frozen=True)
class MemberChangeResult:
    effects: list[MemberEffect]
    passed_over: list[str]  # names of those whom the action does not apply to, or who are not in the workspace


def preview(*, actor: Actor, workspace: Workspace, action: str, names: Collection[str]) -> MemberChangeResult:
    """What `change` would do. It refuses whatever that would."""
    return _outcome(actor, workspace, action, names, _checked(actor, workspace, action, names))


def change(
    *, actor: Actor, workspace: Workspace, action: str, names: Collection[str], block: bool = False
) -> MemberChangeResult:
    """Act on the tenants with these names. With `block`, those who are removed or rejected cannot come back."""
    with editing(workspace, Tenant.objects.filter(name__in=set(map(printable, names)))):
        chosen = _checked(actor, workspace, action, names)
        outcome, role = _outcome(actor, workspace, action, names, chosen), _MOVES[action][1]
        if block and role is not None:
            raise Refused("block", _("Only someone who is removed or rejected can be blocked."))
        if block and any(member.tenant_id == actor.tenant_id for member in chosen):
            raise Refused("block", _("You cannot block yourself."))
        memberships.store_role(actor, workspace.name, [member.tenant for member in chosen], role)
        if block:
            already = set(workspace.blocks.values_list("tenant", flat=True))
            new = [member for member in chosen if member.tenant_id not in already]
            rows = [{"tenant_id": member.tenant_id, "full_name": member.profile().full_name} for member in new]
            bulk.insert(Block, rows, workspace=workspace, blocked_by=actor.name)
            subjects = [{"name": member.tenant.name} for member in new]
            record_many(actor, Tenant.kind, subjects, action="block", workspace=workspace.name)
        return outcome


def unblock(*, actor: Actor, workspace: Workspace, name: str) -> None:
    """Lift the block on the tenant of this name. That does not add them again."""
    name = printable(name)
    with editing(workspace, Tenant.objects.filter(name=name)):
        access.require_manager(actor, workspace.name)
        if not workspace.blocks.filter(tenant__name=name).delete()[0]:
            raise NotFound(_("Nobody of that name is blocked."))
        record(actor, "unblock", Tenant.kind, name, workspace=workspace.name)


def _checked(actor: Actor, workspace: Workspace, action: str, names: Collection[str]) -> list[Membership]:
    access.require_manager(actor, workspace.name)
    applies_to, role = _MOVES[clean_choice("action", action, MemberAction.values)]
    if not 0 < len(names) <= MAX_SELECTED:
        raise Refused("members", _("Choose between 1 and %d people.") % MAX_SELECTED)
    members = access.visible_members(actor, workspace).order_by("tenant__username_key")
    chosen = [
        one for one in members.filter(tenant__name__in=set(map(printable, names))) if one.shown_role in applies_to
    ]
    workspace.refresh_from_db()
    if action == MemberAction.MAKE_ASSISTANT:
        access.require_active(workspace)
    if action in _ONLY_THE_MARK:
        return chosen
    if not actor.is_admin and any(member.role == Role.MANAGER for member in chosen):
        access.require_other_manager(workspace, [member.tenant_id for member in chosen])
    for member in chosen:
        access.require_changeable(actor, member.tenant, workspace.name, workspace, role)
    return chosen


def _outcome(
    actor: Actor, workspace: Workspace, action: str, names: Collection[str], chosen: Sequence[Membership]
) -> MemberChangeResult:
    role = _MOVES[action][1]
    role = Role.USER if role == ShownRole.ASSISTANT else role
    alone = without_other_course(workspace, [member.tenant_id for member in chosen if role is None])
    effects = [
        MemberEffect(one.tenant.name, one.profile(sees_all=actor.sees_all), one.role, role, one.tenant_id in alone)
        for one in chosen
    ]
    return MemberChangeResult(effects, sorted(set(names) - {effect.name for effect in effects}))


def without_other_course(workspace: Workspace, tenants: Collection[int]) -> set[int]:
    elsewhere = Membership.objects.filter(
        tenant__in=tenants, workspace__pk__isnull=False, workspace__deleted_at=None, workspace__archived_at=None
    ).exclude(
        models.Q(role=Role.CANDIDATE) | models.Q(workspace__in=[workspace.name, *settings.PORTAL_BASE_WORKSPACES])
    )
    return set(tenants) - set(elsewhere.values_list("tenant", flat=True))
