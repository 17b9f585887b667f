"""Who may see usage. Which rows each gets is in tests/teaching/usage."""

from django.utils import timezone

from teaching.usage.models import GpuPod, UsageGap
from teaching.usage.timeline import start_of
from tenants.models import Tenant
from tests.portal.permissions import rules as r
from tests.portal.permissions.rules import Row
from tests.teaching.usage.meter import days_ago, give
from workspaces.models import Workspace


def with_hours():
    physics, member = Workspace.objects.get(name="physics"), Tenant.objects.get(name="member")
    for ago in (0, 40):
        give(days_ago(ago), physics, member, cpu=1234567.8, memory=1, **{"nvidia.com/mig-1g.10gb": 1})
    UsageGap.objects.create(since=start_of(days_ago(9)), until=start_of(days_ago(8)))
    place = {"namespace": member.personal, "tenant": member, "workspace_id": physics.pk}
    GpuPod.objects.create(uid="one", name="a-long-name-" * 5, gpus=1, since=timezone.now(), **place)
    return True


ROWS = [
    Row(f"GET {address}", answers, given=with_hours)
    for address, answers in {
        "/usage/": r.ANYONE_READS,
        "/site-usage/?by=tenant": r.ADMIN_READS,
        "/workspaces/physics/usage/": r.MANAGER_READS,
        "/workspaces/physics/usage/?csv=tenant": r.MANAGER_READS,
        "/api/v1/usage/": r.ANYONE_READS,
        "/api/v1/usage/?workspace=physics": r.MANAGER_READS | {"assistant": 404},
        "/api/v1/usage/gpus/": r.ANYONE_READS,
        "/api/v1/usage/gpus/?workspace=physics": r.MANAGER_READS | {"assistant": 404},
    }.items()
]
