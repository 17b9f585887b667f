"""Who may see and run a workspace."""

from django.db.models import Case, F, Q, QuerySet, When
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import NotFound
from tenants.enrolment.models import Membership, Role
from workspaces.models import AutoEnroll, Workspace


def _own(actor: Actor) -> QuerySet[Membership]:
    return Membership.objects.filter(tenant_id=actor.tenant_id or 0)


def visible_workspaces(actor: Actor) -> QuerySet[Workspace]:
    """An admin sees all, the deleted too. Anyone else sees their own and those that are open to join."""
    if actor.sees_all:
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


def require_visible(actor: Actor, workspace_name: str) -> None:
    if not actor.sees_all and not visible_workspaces(actor).filter(name=workspace_name).exists():
        raise NotFound(_("There is no such workspace."))


def require_manager(actor: Actor, workspace_name: str) -> None:
    if not actor.is_admin and not is_manager(actor, workspace_name):
        require_visible(actor, workspace_name)
        raise actor.refusal(_("Only a manager of this workspace can do this."))


def workspace_to_manage(actor: Actor, name: str) -> Workspace:
    """The workspace whose people the actor may see, as its manager or as an admin."""
    workspace = (Workspace.objects.all() if actor.sees_all else managed_workspaces(actor)).filter(name=name).first()
    if workspace is None:
        raise NotFound(_("There is no such workspace among those that you manage."))
    return workspace


def visible_members(actor: Actor, workspace: Workspace) -> QuerySet[Membership]:
    """The member list, which only managers and admins may know of."""
    if not actor.sees_all and not is_manager(actor, workspace.name):
        raise NotFound(_("Only managers see who is in a workspace."))
    return Membership.objects.filter(workspace_id=workspace.name, tenant__deleted_at=None).select_related("tenant")


def with_shown(actor: Actor, members: QuerySet[Membership]) -> QuerySet[Membership]:
    """Add `shown_first_name`, `shown_last_name` and `shown_email`: `Membership.profile`, for searching and sorting."""
    shown = {
        f"shown_{part}": F(f"tenant__{part}")
        if actor.sees_all
        else Case(
            When(Q(introduced=True) | Q(tenant_id=actor.tenant_id or 0), then=f"tenant__{part}"),
            default=f"given_{part}",
        )
        for part in ("first_name", "last_name", "email")
    }
    return members.annotate(**shown)
