"""What an admin's action takes from a tenant or gives back, in words, for its preview."""

from django.utils.translation import gettext as _

from core import losses
from core.admin import display
from core.admin.resources import locked
from tenants.enrolment.access import active_managers
from tenants.enrolment.entitlements import Entitlements
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant
from tenants.quota import Breakdown
from workspaces.models import Workspace


def _orphaned(tenant: Tenant, workspace: Workspace) -> list[str]:
    others = active_managers(workspace).exclude(tenant=tenant)
    return [] if others.exists() else [_("%s is left without a manager.") % workspace.name]


def tenant_locked_out(tenant: Tenant) -> list[str]:
    if not tenant.active:
        return [_("Their access has already ended.")]
    entitlements = Entitlements.of(tenant)
    names = ", ".join(workspace.name for workspace in entitlements.enrolled)
    return [
        _("%s is signed out and loses all access.") % tenant.display_name,
        *([_("They can no longer work in %s.") % names] if names else []),
        *locked(tenant),
        *losses.of(tenants=[tenant.name]),
        *(line for workspace in entitlements.managed for line in _orphaned(tenant, workspace)),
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
        *(losses.of(tenants=[tenant.name]) if tenant.sub else []),
    ]


def member_removed(membership: Membership) -> list[str]:
    tenant, workspace = membership.tenant, membership.workspace
    before = Breakdown.of(tenant)
    after = before.without(str(membership.workspace_id)).granted
    words = {"name": tenant.display_name, "quota": display.quota(after.spec())}
    quota = _("%(name)s keeps %(quota)s.") if after == before.granted else _("%(name)s drops to %(quota)s.")
    return [
        quota % words,
        *losses.of(workspace=str(membership.workspace_id), tenants=[tenant.name]),
        *(_orphaned(tenant, workspace) if workspace and membership.role == Role.MANAGER else []),
    ]
