"""Who loses or gains what, in words, for the previews."""

from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.console import display
from core.sync.models import Hold, ManagedNamespace, Resource
from tenants.enrolment.models import Membership, Role
from tenants.enrolment.standing import Standing
from tenants.models import Tenant
from tenants.quota import Breakdown
from workspaces.models import Workspace


def _existing(row: Resource) -> list[ManagedNamespace]:
    return [namespace for namespace in row.namespaces if namespace.state != ManagedNamespace.State.ABSENT]


def locked(row: Resource) -> list[str]:
    names = ", ".join(namespace.name for namespace in _existing(row))
    return [_("Workloads stop in %s.") % names] if names else []


def destroyed(row: Resource) -> list[str]:
    told = []
    for namespace in _existing(row):
        volumes, size = (namespace.used.get(key, "0") for key in ("persistentvolumeclaims", "requests.storage"))
        words = {"name": namespace.name, "volumes": volumes, "size": size}
        told.append(_("%(name)s is destroyed. Volumes last seen in it: %(volumes)s, of %(size)s in all.") % words)
    return told or [_("It has no namespace. The name becomes free.")]


def _active_managers(workspace: Any) -> Any:
    return Membership.objects.filter(
        workspace=workspace, role=Role.MANAGER, tenant__deleted_at=None, tenant__suspended_at=None
    )


def _orphaned(tenant: Tenant, workspace: Workspace) -> list[str]:
    others = _active_managers(workspace).exclude(tenant=tenant)
    return [] if others.exists() else [_("%s is left without a manager.") % workspace.name]


def tenant_locked_out(tenant: Tenant) -> list[str]:
    if not tenant.active:
        return [_("Their access has already ended.")]
    standing = Standing.of(tenant)
    names = ", ".join(workspace.name for workspace in standing.enrolled)
    managed = [workspace for workspace in standing.enrolled if standing.roles[workspace.name] == Role.MANAGER]
    return [
        _("%s is signed out and loses all access.") % tenant.display_name,
        *([_("They can no longer work in %s.") % names] if names else []),
        *locked(tenant),
        *(line for workspace in managed for line in _orphaned(tenant, workspace)),
    ]


def tenant_let_in(tenant: Tenant) -> list[str]:
    if tenant.deleted_at and tenant.suspended_at:
        return [_("%s stays suspended until you resume them.") % tenant.display_name]
    words = {"name": tenant.display_name, "quota": display.quota(Breakdown.of(tenant).granted.spec())}
    reason = [_("They were suspended for this: %s") % tenant.suspended_for] if tenant.suspended_for else []
    return [_("%(name)s can sign in again, with %(quota)s.") % words, *reason]


def rebound(tenant: Tenant) -> list[str]:
    words = {"sub": tenant.sub, "name": tenant.display_name}
    return [
        *([_("The Keycloak account %(sub)s loses its sessions and API tokens.") % words] if tenant.sub else []),
        _("The next account gets all of %(name)s's namespaces, volumes, keys and roles.") % words,
    ]


def _members(workspace: Workspace) -> Any:
    return Membership.objects.filter(workspace=workspace, tenant__deleted_at=None).exclude(role=Role.CANDIDATE)


def workspace_closed(workspace: Workspace) -> list[str]:
    if not workspace.active:
        return [_("It already grants nothing.")]
    elsewhere = (
        Membership.objects.filter(tenant=OuterRef("tenant"), workspace__deleted_at=None, workspace__archived_at=None)
        .filter(workspace__created_at__isnull=False)
        .exclude(workspace=workspace)
        .exclude(role=Role.CANDIDATE)
    )
    count = _members(workspace).count()
    stranded = _members(workspace).filter(~Exists(elsewhere), tenant__quota__isnull=True).count()
    managers = ", ".join(_active_managers(workspace).values_list("tenant__name", flat=True))
    losing = ngettext("%(count)d member loses %(quota)s.", "%(count)d members each lose %(quota)s.", count)
    return [
        losing % {"count": count, "quota": display.quota(workspace.quota)} if count else _("It has no members."),
        *([_("Left with no quota at all: %d.") % stranded] if stranded else []),
        *([_("Managers who lose its namespace: %s.") % managers] if managers else []),
        *locked(workspace),
        *(
            [_("It is a base workspace: everyone is in it.")]
            if workspace.name in settings.PORTAL_BASE_WORKSPACES
            else []
        ),
    ]


def workspace_opened(workspace: Workspace) -> list[str]:
    if workspace.deleted_at and workspace.archived_at:
        return [_("It stays archived until you reopen it.")]
    count = _members(workspace).count()
    gaining = ngettext("%(count)d member regains %(quota)s.", "%(count)d members each regain %(quota)s.", count)
    return [gaining % {"count": count, "quota": display.quota(workspace.quota)}]


def member_removed(membership: Membership) -> list[str]:
    tenant, workspace = membership.tenant, membership.workspace
    before = Breakdown.of(tenant)
    after = before.without(str(membership.workspace_id)).granted
    words = {"name": tenant.display_name, "quota": display.quota(after.spec())}
    quota = _("%(name)s keeps %(quota)s.") if after == before.granted else _("%(name)s drops to %(quota)s.")
    return [quota % words, *(_orphaned(tenant, workspace) if workspace and membership.role == Role.MANAGER else [])]


def released(hold: Hold) -> list[str]:
    if hold.action == Hold.Action.PURGE:
        told = [_("%s is destroyed with its volumes.") % subject for subject in hold.subjects]
    else:
        told = [_("%s is suspended.") % subject.partition(" ")[0] for subject in hold.subjects]
    return told or [_("Nothing is waiting now. Later purges go ahead on their dates.")]
