"""Joining, leaving and roles. `access` has the rules, and `memberships` stores the change."""

from collections.abc import Callable, Mapping

from django.conf import settings
from django.utils.translation import gettext as _

from core import names
from core.actor import SYSTEM, Actor
from core.errors import Forbidden, Refused
from core.sync import edits
from core.text import clean_choice
from core.transactions import editing, writing
from tenants.enrolment import access, memberships
from tenants.enrolment.access import OFFERED, check_role_change, is_base, role_of
from tenants.enrolment.models import Membership, Role, ShownRole
from tenants.models import Tenant
from workspaces.models import Workspace

MAX_ENTRIES = 500

# For the apps above this one. Each may refuse someone who joins an open workspace by themselves.
join_checks: list[Callable[[Workspace], None]] = []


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


def join(*, actor: Actor, tenant: Tenant, workspace: Workspace) -> str:
    """Join an open workspace, or ask to. Returns the role; whoever has one already keeps it."""
    with editing(tenant, workspace):
        access.require_visible(actor, workspace.name)
        edits.refresh(workspace)
        if role := role_of(tenant, workspace.name):
            return role
        role = OFFERED.get(workspace.auto_enroll)
        if role is None:
            raise Forbidden(_("Only its managers add people to this workspace."))
        for check in join_checks if role == Role.USER else ():
            check(workspace)
        set_role(actor=actor, tenant=tenant, workspace_name=workspace.name, role=role)
        return role


@writing()
def add(*, actor: Actor, tenant: Tenant, workspace_name: str, role: str) -> None:
    """For an admin. Unlike `set_role`, it never changes the role of someone who is in already."""
    actor.require_admin()
    if (present := role_of(tenant, workspace_name)) in (Role.USER, Role.MANAGER):
        message = _("%(name)s is already in `%(workspace)s` as %(role)s. Change the role in that entry instead.")
        roles: dict[str | None, str] = {Role.USER: _("member"), Role.MANAGER: _("manager")}
        words = {"name": tenant.display_name, "workspace": workspace_name, "role": roles[present]}
        raise Refused("", message % words)
    set_shown_role(actor=actor, tenant=tenant, workspace_name=workspace_name, role=role)


def set_role(*, actor: Actor, tenant: Tenant, workspace_name: str, role: str, assistant: bool | None = None) -> None:
    """Add, approve, promote or demote. Without `assistant`, a `user` who is one stays one."""
    role = clean_choice("role", role, Role.values)
    if assistant and role != Role.USER:
        raise Refused("assistant", _("Only someone with the role `user` can be an assistant."))
    _change(actor, tenant, workspace_name, role, assistant)


def set_shown_role(*, actor: Actor, tenant: Tenant, workspace_name: str, role: str) -> None:
    """For a form that offers `assistant` among the roles."""
    assistant = clean_choice("role", role, ShownRole.values) == ShownRole.ASSISTANT
    role = Role.USER if assistant else role
    set_role(actor=actor, tenant=tenant, workspace_name=workspace_name, role=role, assistant=assistant)


def remove(*, actor: Actor, tenant: Tenant, workspace_name: str) -> None:
    """Remove, reject, leave or withdraw."""
    _change(actor, tenant, workspace_name, None)


def leave(*, actor: Actor, tenant: Tenant, workspace_name: str, role: str) -> None:
    """Give up this very role. Someone who withdraws a request must not leave a course that has just let them in."""
    with editing(tenant, Workspace.objects.filter(name=workspace_name)):
        if role_of(tenant, workspace_name) != role:
            raise Refused("", _("Your place in this workspace has just changed, so nothing was done."))
        _change(actor, tenant, workspace_name, None)


@writing()
def replace_all(*, actor: Actor, tenant: Tenant, roles: Mapping[str, str]) -> None:
    """Make the entries exactly these, each change under its own rule. Base workspaces stay."""
    present = {str(entry.workspace_id): entry.role for entry in Membership.objects.filter(tenant=tenant)}
    for name in {**present, **roles}:
        if roles.get(name) != present.get(name) and (name in roles or not is_base(tenant, name)):
            _change(actor, tenant, name, roles.get(name))


def join_base_workspaces(tenant: Tenant) -> None:
    for name in settings.PORTAL_BASE_WORKSPACES:
        if is_base(tenant, name) and not role_of(tenant, name):
            store(SYSTEM, tenant, name, Role.USER)


def _change(actor: Actor, tenant: Tenant, name: str, role: str | None, assistant: bool | None = None) -> None:
    with editing(tenant, Workspace.objects.filter(name=name)):
        check_role_change(actor, tenant, name, role)
        if assistant is not None and role == Role.USER:
            access.check_mark_change(actor, tenant, name, assistant)
        by_manager = not actor.is_admin and actor.tenant_id != tenant.pk
        welcome_from = actor.name if by_manager and role != Role.CANDIDATE else ""
        change = memberships.MembershipChange(
            tenant,
            ShownRole.ASSISTANT if assistant else role,
            introduced=not by_manager,
            welcome_from=welcome_from,
            unmark=assistant is False,
        )
        memberships.store_many(actor, name, [change])


def store(actor: Actor, tenant: Tenant, workspace_name: str, role: str | None, note: str = "") -> None:
    """Set or (with None) remove a role without further checks; audit it, and ask for the tenant's reconcile."""
    memberships.store_role(actor, workspace_name, [tenant], role, note)
