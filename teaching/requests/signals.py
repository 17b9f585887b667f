"""A request does not outlast its author or its workspace."""

from typing import Any

from django.dispatch import receiver
from django.utils.translation import gettext_noop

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
        why = gettext_noop("The tenant %s was deleted.")
        if isinstance(row, Workspace):
            why = gettext_noop("The workspace %s was deleted.")
        for request in row.requests.filter(state=RequestState.OPEN):
            services.close(SYSTEM, request, RequestState.WITHDRAWN, why % row.name)
