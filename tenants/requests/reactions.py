"""A request does not outlast its author or its workspace."""

from typing import Any

from django.dispatch import receiver

from core.actor import SYSTEM
from core.sync.edits import edited
from tenants.models import Tenant
from tenants.requests import asking
from tenants.requests.models import State
from workspaces.models import Workspace


@receiver(edited, sender=Tenant)
@receiver(edited, sender=Workspace)
def withdraw_moot_requests(row: Tenant | Workspace, action: str, **_: Any) -> None:
    if action == "delete":
        for request in row.requests.filter(state=State.OPEN):
            asking.close(SYSTEM, request, State.WITHDRAWN, f"The {row.kind} {row.name} was deleted.")
