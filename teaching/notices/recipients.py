"""Whom to tell."""

from collections import defaultdict
from collections.abc import Collection

from django.conf import settings
from django.db.models import QuerySet

from tenants.enrolment.models import Membership, Role
from tenants.models import Account, Tenant
from workspaces.models import Workspace


def admins() -> list[str]:
    """The admins' addresses."""
    subs = Account.objects.filter(is_admin=True, enabled=True).values("sub")
    signed_in = Tenant.objects.filter(sub__in=subs, deleted_at=None, suspended_at=None)
    return settings.PORTAL_ADMIN_EMAILS or list(signed_in.values_list("email", flat=True))


def members(
    workspaces: QuerySet[Workspace], roles: Collection[str] = (Role.MANAGER,)
) -> dict[str, list[tuple[str, str]]]:
    """The address and role of each person who can still act, by workspace name."""
    memberships = Membership.objects.filter(
        workspace_id__in=workspaces.values("name"), role__in=roles, tenant__deleted_at=None, tenant__suspended_at=None
    )
    found = defaultdict(list)
    for name, address, role in memberships.values_list("workspace_id", "tenant__email", "role"):
        found[str(name)].append((address, role))
    return found
