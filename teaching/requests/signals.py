"""A request does not outlast its author or its workspace."""

from typing import Any

from django.dispatch import receiver

from core.actor import SYSTEM
from core.sync.edits import edited
from teaching.requests import services
from teaching.requests.models import RequestState
from tenants.models import Tenant
from workspaces.models import Workspace


@receiver(edited, sender=Tenant)
@receiver(edited, sender=Workspace)
def withdraw_moot_requests(row: Tenant | Workspace, action: str, **_: Any) -> None:
    if action == "delete":
        for request in row.requests.filter(state=RequestState.OPEN):
            services.close(SYSTEM, request, RequestState.WITHDRAWN, f"The {row.kind} {row.name} was deleted.")
