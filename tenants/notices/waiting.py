"""What waits for someone's answer."""

from collections.abc import Iterator

from core.mail.digests import Item
from tenants.enrolment.models import Membership, Role
from tenants.notices import readers
from tenants.requests.models import Request, State
from workspaces.models import AutoEnroll, Workspace


def join_requests() -> Iterator[Item]:
    asked = Workspace.objects.filter(auto_enroll=AutoEnroll.WITH_APPROVAL, archived_at=None, deleted_at=None)
    managers = readers.members(asked)
    candidates = Membership.objects.filter(
        workspace_id__in=asked.values("name"), role=Role.CANDIDATE, tenant__deleted_at=None
    )
    for candidate in candidates.select_related("tenant", "workspace").order_by("workspace_id", "since"):
        context = {"workspace": candidate.workspace, "person": str(candidate.profile())}
        for address, _role in managers[str(candidate.workspace_id)]:
            yield Item(address, f"{candidate.workspace_id} {candidate.tenant.name} {candidate.since}", context)


def requests() -> Iterator[Item]:
    admins = readers.admins()
    for request in Request.objects.filter(state=State.OPEN).select_related("tenant").order_by("id"):
        for address in admins:
            yield Item(address, f"{request.pk} {request.created_at}", {"asked": request})
