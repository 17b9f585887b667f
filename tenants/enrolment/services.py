"""Joining, leaving and roles. Whatever the door, a membership changes only in `storing`."""

import copy
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.utils.translation import gettext as _

from core import names
from core.actor import SYSTEM, Actor, Door
from core.errors import Forbidden, NotFound, Refused
from core.fields import as_attributes, clean_fields
from core.sync import edits
from core.text import clean_choice
from core.transactions import writing
from tenants.enrolment import access, matching, storing
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant
from workspaces import services as workspaces
from workspaces.models import AutoEnroll, Workspace

if TYPE_CHECKING:
    from tenants.accounts.services import Identity

MAX_ENTRIES = 500
MANAGERS_FIELDS = ("pretty_name", "description", "auto_enroll", "ends_at")
OFFERED: dict[str, str] = {AutoEnroll.IMMEDIATE: Role.USER, AutoEnroll.WITH_APPROVAL: Role.CANDIDATE}


def clean_entries(value: object) -> dict[str, str]:
    """`spec.workspaces` as roles by workspace name."""
    if not isinstance(value, list) or not all(isinstance(entry, Mapping) for entry in value):
        raise Refused("workspaces", _("This must be a list of entries, each with `name` and `role`."))
    if len(value) > MAX_ENTRIES:
        raise Refused("workspaces", _("A tenant can be in %d workspaces at most.") % MAX_ENTRIES)
    roles: dict[str, str] = {}
    for entry in value:
        name = names.clean_name("workspaces.name", entry.get("name"))
        if name in roles:
            raise Refused("workspaces", _("`%s` is listed twice.") % name)
        roles[name] = clean_choice("workspaces.role", entry.get("role"), Role.values)
    return roles


def role_of(tenant: Tenant, workspace_name: str) -> str | None:
    return Membership.objects.filter(tenant=tenant, workspace_id=workspace_name).values_list("role", flat=True).first()


@writing()
def join(*, actor: Actor, tenant: Tenant, workspace: Workspace) -> str:
    """Join an open workspace, or ask to. Returns the role; whoever has one already keeps it."""
    access.require_visible(actor, workspace.name)
    edits.refresh(workspace)
    if role := role_of(tenant, workspace.name):
        return role
    role = OFFERED.get(workspace.auto_enroll)
    if role is None:
        raise Forbidden(_("Only its managers add people to this workspace."))
    set_role(actor=actor, tenant=tenant, workspace_name=workspace.name, role=role)
    return role


@writing()
def set_role(*, actor: Actor, tenant: Tenant, workspace_name: str, role: str) -> None:
    """Add, approve, promote or demote."""
    _change(actor, tenant, workspace_name, clean_choice("role", role, Role.values))


@writing()
def remove(*, actor: Actor, tenant: Tenant, workspace_name: str) -> None:
    """Remove, reject, leave or withdraw."""
    _change(actor, tenant, workspace_name, None)


@writing()
def replace_all(*, actor: Actor, tenant: Tenant, roles: Mapping[str, str]) -> None:
    """Make the entries exactly these, each change under its own rule. Base workspaces stay."""
    present = {str(entry.workspace_id): entry.role for entry in Membership.objects.filter(tenant=tenant)}
    for name in {**present, **roles}:
        if roles.get(name) != present.get(name) and (name in roles or not _is_base(tenant, name)):
            _change(actor, tenant, name, roles.get(name))


def _is_base(tenant: Tenant, name: str) -> bool:
    return name in settings.PORTAL_BASE_WORKSPACES and not tenant.file_owns(f"workspaces.{name}")


def join_base_workspaces(tenant: Tenant) -> None:
    for name in settings.PORTAL_BASE_WORKSPACES:
        if _is_base(tenant, name) and not role_of(tenant, name):
            store(SYSTEM, tenant, name, Role.USER)


def is_expected(identity: "Identity") -> bool:
    """Whether a workspace waits for this person, who may then sign in although sign-up is closed."""
    return matching.invitations_for(identity.username, identity.verified_email).exists()


def why_not_leave(actor: Actor, tenant: Tenant, name: str) -> str:
    """Why `remove` would refuse; empty if it would not."""
    try:
        _check_change(actor, copy.copy(tenant), name, None)  # the check reads its tenant afresh
    except (Refused, Forbidden) as refusal:
        return str(refusal)
    return ""


def _change(actor: Actor, tenant: Tenant, name: str, role: str | None) -> None:
    _check_change(actor, tenant, name, role)
    by_manager = not actor.is_admin and actor.tenant_id != tenant.pk
    welcome_from = actor.name if by_manager and role != Role.CANDIDATE else ""
    change = storing.Change(tenant, role, introduced=not by_manager, welcome_from=welcome_from)
    storing.store_many(actor, name, [change])


def _check_change(actor: Actor, tenant: Tenant, name: str, role: str | None) -> None:
    workspace, present = Workspace.objects.filter(name=name).first(), role_of(tenant, name)
    if not actor.is_admin:
        if workspace and access.is_manager(actor, name):
            _check_managers_change(workspace, tenant, present, role)
        elif actor.tenant_id == tenant.pk:
            _check_own_change(actor, name, workspace, present, role)
        else:
            access.require_manager(actor, name)
    if role == present:
        return
    edits.refresh(tenant)
    require_changeable(actor, tenant, name, workspace, role)
    if workspace and present is None and actor.door != Door.CLUSTER:
        require_not_blocked(actor, tenant, workspace)


def require_changeable(actor: Actor, tenant: Tenant, name: str, workspace: Workspace | None, role: str | None) -> None:
    """The rules that hold whoever asks. They need no query."""
    edits.require_unowned(actor, tenant, f"workspaces.{name}")
    if role is None and _is_base(tenant, name):
        raise Forbidden(_("Everyone is in `%s`; it cannot be left.") % name)
    if role and workspace and actor.door != Door.CLUSTER:
        require_active(workspace)


def require_active(workspace: Workspace) -> None:
    if not workspace.active:
        raise Refused("", _("`%s` is archived or deleted. Restore it first.") % workspace.name)


def require_not_blocked(actor: Actor, tenant: Tenant, workspace: Workspace) -> None:
    if workspace.blocks.filter(tenant=tenant).exists():
        if actor.tenant_id == tenant.pk:
            raise Forbidden(_("A manager removed you from this workspace. Only its managers can let you back in."))
        raise Refused("", _("`%s` is blocked from this workspace. Lift the block first.") % tenant.name)


def require_other_manager(workspace: Workspace, leaving: Collection[int]) -> None:
    managers = Membership.objects.filter(
        workspace=workspace, role=Role.MANAGER, tenant__deleted_at=None, tenant__suspended_at=None
    )
    if not managers.exclude(tenant__in=leaving).exists():
        raise Refused("role", _("A workspace needs a manager. Make someone else a manager first."))


def _check_managers_change(workspace: Workspace, tenant: Tenant, present: str | None, role: str | None) -> None:
    if role == Role.CANDIDATE != present and workspace.auto_enroll != AutoEnroll.WITH_APPROVAL:
        raise Refused("role", _("This workspace takes no requests, so nobody can be a candidate in it."))
    if present == Role.MANAGER != role:
        require_other_manager(workspace, [tenant.pk])


def _check_own_change(
    actor: Actor, name: str, workspace: Workspace | None, present: str | None, role: str | None
) -> None:
    if present is None:
        access.require_visible(actor, name)
    if role == present:
        return
    offered = OFFERED.get(workspace.auto_enroll) if workspace and workspace.active else None
    if role is None:
        if present != Role.CANDIDATE and workspace and workspace.active and not offered:
            raise actor.refusal(_("Only its managers remove people from this workspace."))
    elif workspace is None:
        raise NotFound(_("There is no such workspace."))
    elif role != offered or present not in (None, Role.CANDIDATE):
        raise actor.refusal(_("Only a manager of this workspace can give that role."))


def store(actor: Actor, tenant: Tenant, workspace_name: str, role: str | None, note: str = "") -> None:
    """Set or (with None) remove a role without further checks; audit it, and ask for the tenant's pass."""
    storing.store_many(actor, workspace_name, [storing.Change(tenant, role)], note)


@writing()
def update_workspace(*, actor: Actor, workspace: Workspace, changes: Mapping[str, Any]) -> None:
    """An admin may change all of a workspace; a manager all but its quota."""
    access.require_manager(actor, workspace.name)
    values = as_attributes(clean_fields(workspaces.FIELDS, changes))
    edits.refresh(workspace)
    if any(value != getattr(workspace, field) for field, value in values.items() if field not in MANAGERS_FIELDS):
        actor.require_admin()
    workspaces.update(actor=actor.elevated(), workspace=workspace, changes=changes)
