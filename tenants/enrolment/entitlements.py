"""What a tenant's entries amount to. Pure, and free of queries for a tenant fetched `with_details`."""

from dataclasses import dataclass
from functools import cached_property

from django.conf import settings

from core.permissions import Permissions
from tenants.enrolment.models import Role
from tenants.models import Tenant
from workspaces.models import AutoEnroll, Workspace


@dataclass(frozen=True)
class Entitlements:
    """An entry is valid, failing, or dormant: its workspace is archived or deleted, and may yet be restored."""

    roles: dict[str, str]  # every entry, by workspace name
    workspaces: dict[str, Workspace]  # those that exist
    assisted: frozenset[str] = frozenset()  # the entries with an assistant's mark

    @classmethod
    def of(cls, tenant: Tenant) -> "Entitlements":
        memberships = getattr(tenant, "_prefetched_objects_cache", {}).get("memberships")
        if memberships is None:
            memberships = tenant.memberships.select_related("workspace__namespace")
        return cls(
            {str(membership.workspace_id): membership.role for membership in memberships},
            {membership.workspace.name: membership.workspace for membership in memberships if membership.workspace},
            frozenset(str(membership.workspace_id) for membership in memberships if membership.is_assistant),
        )

    def _fails(self, name: str) -> bool:
        workspace = self.workspaces.get(name)
        if workspace is None:
            return True
        return (
            workspace.active
            and self.roles[name] == Role.CANDIDATE
            and workspace.auto_enroll != AutoEnroll.WITH_APPROVAL
        )

    @property
    def failing(self) -> list[str]:
        return [name for name in self.roles if self._fails(name)]

    @cached_property
    def valid(self) -> dict[str, str]:
        return {
            name: role for name, role in self.roles.items() if not self._fails(name) and self.workspaces[name].active
        }

    @property
    def enrolled(self) -> list[Workspace]:
        """The workspaces that give quota and rights. A candidacy gives neither."""
        return [self.workspaces[name] for name, role in self.valid.items() if role != Role.CANDIDATE]

    @property
    def managed(self) -> list[Workspace]:
        return [self.workspaces[name] for name, role in self.valid.items() if role == Role.MANAGER]

    @property
    def only_teaches(self) -> bool:
        """A manager who is nobody's student. Everyone is in the base workspaces, so those do not count."""
        roles = {role for name, role in self.valid.items() if name not in settings.PORTAL_BASE_WORKSPACES}
        return roles == {Role.MANAGER}

    @property
    def permissions(self) -> Permissions:
        return Permissions.union(Permissions.of(workspace.permissions) for workspace in self.enrolled)

    @property
    def has_course(self) -> bool:
        return any(workspace.name not in settings.PORTAL_BASE_WORKSPACES for workspace in self.enrolled)
