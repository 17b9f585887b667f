"""Whose usage someone may see. Assistants and support staff see only their own."""

from dataclasses import dataclass

from django.db.models import Q

from core.actor import Actor
from tenants.enrolment import access


@dataclass(frozen=True)
class UsageScope:
    everything: bool = False
    workspaces: tuple[int, ...] = ()  # all that counts for these, whoever used it
    tenant: int = 0  # all of this person's

    @property
    def condition(self) -> Q:
        """For a table with a tenant and a workspace."""
        own = Q(tenant=self.tenant) if self.tenant else Q()
        return Q() if self.everything else Q(workspace_id__in=self.workspaces) | own


def scope_of(actor: Actor, workspace: str | None = None) -> UsageScope:
    """With a workspace's name, only that one. Raises `NotFound` for anyone but its managers and admins."""
    if workspace:
        return UsageScope(workspaces=(access.workspace_to_manage(actor, workspace).pk,))
    if actor.sees_all:
        return UsageScope(everything=True)
    managed = tuple(access.managed_workspaces(actor).values_list("pk", flat=True))
    return UsageScope(workspaces=managed, tenant=actor.tenant_id or 0)
