"""Who may see and run a workspace, and who may add, promote or remove a member."""

import copy
from collections.abc import Collection

from django.conf import settings
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.actor import Actor, Door
from core.errors import Forbidden, NotFound, Refused
from core.prepared import Argument, first, prepared
from core.sync import edits
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant
from workspaces.models import AutoEnroll, Workspace

ASSISTS = Q(role=Role.USER, assistant=True)  # of a membership
IS_STAFF = Q(role=Role.MANAGER) | ASSISTS


def _own(actor: Actor) -> QuerySet[Membership]:
    return Membership.objects.filter(tenant_id=actor.tenant_id or 0)


def visible_workspaces(actor: Actor, *, support: bool = False) -> QuerySet[Workspace]:
    """An admin sees all, the deleted too. Anyone else sees their own and those that are open to join.

    Here and below, `support` lets the help desk see what an admin sees.
    """
    if actor.sees_all or (support and actor.is_support):
        return Workspace.objects.all()
    is_open = Q(archived_at=None) & ~Q(auto_enroll=AutoEnroll.CLOSED)
    return Workspace.objects.filter(is_open | Q(name__in=_own(actor).values("workspace_id")), deleted_at=None)


def managed_workspaces(actor: Actor) -> QuerySet[Workspace]:
    """Those where the actor has the manager role. Being an admin does not count here."""
    return Workspace.objects.filter(
        name__in=_own(actor).filter(role=Role.MANAGER).values("workspace_id"), deleted_at=None
    )


def is_manager(actor: Actor, workspace_name: str) -> bool:
    return managed_workspaces(actor).filter(name=workspace_name).exists()


def staffed_workspaces(actor: Actor) -> QuerySet[Workspace]:
    """Those where the actor is a manager or an assistant. Being an admin does not count here."""
    return Workspace.objects.filter(name__in=_own(actor).filter(IS_STAFF).values("workspace_id"), deleted_at=None)


def is_staff(actor: Actor, workspace_name: str) -> bool:
    return staffed_workspaces(actor).filter(name=workspace_name).exists()


def staff_of(workspace: Workspace) -> QuerySet[Membership]:
    """Its managers and assistants, without the suspended and the deleted."""
    return members_of(workspace.name).filter(IS_STAFF, tenant__suspended_at=None)


def require_staff(actor: Actor, workspace_name: str) -> None:
    if not actor.is_admin and not is_staff(actor, workspace_name):
        require_visible(actor, workspace_name)
        raise actor.refusal(_("Only a manager or an assistant of this workspace can do this."))


def require_visible(actor: Actor, workspace_name: str) -> None:
    if not actor.sees_all and not visible_workspaces(actor).filter(name=workspace_name).exists():
        raise NotFound(_("There is no such workspace."))


def require_manager(actor: Actor, workspace_name: str) -> None:
    if not actor.is_admin and not is_manager(actor, workspace_name):
        require_visible(actor, workspace_name)
        raise actor.refusal(_("Only a manager of this workspace can do this."))


def workspace_to_manage(actor: Actor, name: str) -> Workspace:
    """The workspace whose people the actor may see, as its manager or as an admin."""
    if workspace := first(_to_manage(actor.tenant_id, name, sees_all=actor.sees_all)):
        return workspace
    raise NotFound(_("There is no such workspace among those that you manage."))


@prepared
def _to_manage(tenant: Argument, name: Argument, *, sees_all: bool) -> QuerySet[Workspace]:
    workspaces = Workspace.objects.all() if sees_all else managed_workspaces(Actor("", Door.PAGE, tenant_id=tenant))
    return workspaces.filter(name=name).order_by()


def workspace_for_staff(actor: Actor, name: str) -> Workspace:
    """The same for an assistant too. For them it has `only_assisted` set, so that pages leave out what changes it."""
    if actor.sees_all:
        return workspace_to_manage(actor, name)
    if workspace := first(_for_staff(actor.tenant_id, name)):
        return workspace
    raise NotFound(_("There is no such workspace among those that you manage."))


@prepared
def _for_staff(tenant: Argument, name: Argument) -> QuerySet[Workspace]:
    assists = Membership.objects.filter(ASSISTS, tenant_id=tenant, workspace_id=OuterRef("name"))
    workspaces = staffed_workspaces(Actor("", Door.PAGE, tenant_id=tenant))
    return workspaces.filter(name=name).annotate(only_assisted=Exists(assists)).order_by()


def visible_members(actor: Actor, workspace: Workspace, *, support: bool = False) -> QuerySet[Membership]:
    """The member list, which only managers, assistants and admins may know of."""
    if not (actor.sees_all or (support and actor.is_support) or is_staff(actor, workspace.name)):
        raise NotFound(_("Only managers and assistants see who is in a workspace."))
    return members_of(workspace.name)


def members_of(name: str) -> QuerySet[Membership]:
    """For a caller that has the workspace from `workspace_to_manage` or `workspace_for_staff`."""
    return Membership.objects.filter(workspace_id=name, tenant__deleted_at=None).select_related("tenant")


def with_shown(actor: Actor, members: QuerySet[Membership], *, support: bool = False) -> QuerySet[Membership]:
    """Add `shown_first_name`, `shown_last_name` and `shown_email`: `Membership.profile`, for searching and sorting."""
    shown = {
        f"shown_{part}": F(f"tenant__{part}")
        if actor.sees_all or (support and actor.is_support)
        else Case(
            When(Q(introduced=True) | Q(tenant_id=actor.tenant_id or 0), then=f"tenant__{part}"),
            default=f"given_{part}",
        )
        for part in ("first_name", "last_name", "email")
    }
    return members.annotate(**shown)


OFFERED: dict[str, str] = {AutoEnroll.IMMEDIATE: Role.USER, AutoEnroll.WITH_APPROVAL: Role.CANDIDATE}
BLOCKED = gettext_lazy("A manager removed you from this workspace. Only its managers can let you back in.")


def own_tenant(actor: Actor) -> Tenant:
    if tenant := Tenant.objects.filter(pk=actor.tenant_id or 0, deleted_at=None).first():
        return tenant
    raise Refused("", _("The account `%s` has no tenant, so it can be in no workspace.") % actor.name)


def role_of(tenant: Tenant, workspace_name: str) -> str | None:
    return Membership.objects.filter(tenant=tenant, workspace_id=workspace_name).values_list("role", flat=True).first()


def is_base(tenant: Tenant, name: str) -> bool:
    return name in settings.PORTAL_BASE_WORKSPACES and not tenant.file_owns(f"workspaces.{name}")


def why_not_join(tenant: Tenant, names: Collection[str]) -> dict[str, str]:
    """Of these workspaces, those that this person cannot join even if they are open, each with the reason."""
    in_file = _("The lab’s administrators set your workspaces in a file. Ask them to add you.")
    barred = {name: in_file for name in names if tenant.file_owns(f"workspaces.{name}")}
    blocked = tenant.blocks.values_list("workspace__name", flat=True)
    return barred | {name: str(BLOCKED) for name in blocked if name in names}


def why_not_leave(actor: Actor, tenant: Tenant, name: str) -> str:
    """Why `remove` would refuse; empty if it would not."""
    try:
        check_role_change(actor, copy.copy(tenant), name, None)  # the check reads its tenant afresh
    except (Refused, Forbidden) as refusal:
        return str(refusal)
    return ""


def check_role_change(actor: Actor, tenant: Tenant, name: str, role: str | None) -> None:
    workspace, present = Workspace.objects.filter(name=name).first(), role_of(tenant, name)
    if not actor.is_admin:
        if actor.tenant_id == tenant.pk and present and role != present and tenant.in_exam:
            raise Forbidden(_("You cannot leave a workspace while you sit an exam."))  # it would open all else
        if workspace and is_manager(actor, name):
            _check_managers_change(workspace, tenant, present, role)
        elif actor.tenant_id == tenant.pk:
            _check_own_change(actor, name, workspace, present, role)
        else:
            require_manager(actor, name)
    if role == present:
        return
    edits.refresh(tenant)
    require_changeable(actor, tenant, name, workspace, role)
    if workspace and present is None and actor.door != Door.CLUSTER:
        require_not_blocked(actor, tenant, workspace)


def check_mark_change(actor: Actor, tenant: Tenant, name: str, assistant: bool) -> None:
    """A GitOps file does not own the mark, since that is no part of the Tenant's spec."""
    if Membership.objects.filter(ASSISTS, tenant=tenant, workspace_id=name).exists() != assistant:
        require_manager(actor, name)
        if assistant and (workspace := Workspace.objects.filter(name=name).first()):
            require_active(workspace)


def require_changeable(actor: Actor, tenant: Tenant, name: str, workspace: Workspace | None, role: str | None) -> None:
    """The rules that hold whoever asks. They need no query."""
    edits.require_unowned(actor, tenant, f"workspaces.{name}")
    if role is None and is_base(tenant, name):
        raise Forbidden(_("Everyone is in `%s`; it cannot be left.") % name)
    if role and workspace and actor.door != Door.CLUSTER:
        require_active(workspace)


def require_active(workspace: Workspace) -> None:
    if not workspace.active:
        raise Refused("", _("`%s` is archived or deleted. Restore it first.") % workspace.name)


def require_not_blocked(actor: Actor, tenant: Tenant, workspace: Workspace) -> None:
    if workspace.blocks.filter(tenant=tenant).exists():
        if actor.tenant_id == tenant.pk:
            raise Forbidden(str(BLOCKED))
        raise Refused("", _("`%s` is blocked from this workspace. Lift the block first.") % tenant.name)


def require_other_manager(workspace: Workspace, leaving: Collection[int]) -> None:
    if not active_managers(workspace).exclude(tenant__in=leaving).exists():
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
        require_visible(actor, name)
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


def active_managers(workspace: Workspace) -> QuerySet[Membership]:
    return Membership.objects.filter(
        workspace=workspace, role=Role.MANAGER, tenant__deleted_at=None, tenant__suspended_at=None
    )
