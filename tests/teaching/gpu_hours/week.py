"""A clock that starts on a Wednesday at noon, and the rows that the pod watch leaves."""

from datetime import timedelta

from django.utils import timezone

from core.actor import SHELL
from core.quota import GPU
from teaching import tasks
from teaching.usage.models import PERSONAL, GpuPod, TenantDay
from tenants import gpu_week
from tests.factories import fresh, make_workspace, quota, unique
from workspaces import services as workspaces


class Clock:
    def __init__(self, monkeypatch):
        real = timezone.now
        self.offset = gpu_week.next_turn(real()) + timedelta(days=2, hours=12) - real()
        monkeypatch.setattr(timezone, "now", lambda: real() + self.offset)
        self.turn = gpu_week.next_turn(timezone.now())

    def wait(self, **time):
        self.offset += timedelta(**time)


def gpu_course(hours, gpus=None, name=None):
    granted = quota("4", "16Gi", 3) | {"otherResources": gpus or {GPU: "2"}}
    return make_workspace(name or unique("vision"), quota=granted, gpuHoursPerWeek=hours)


def observe(tenant, *, used, held=0, resource=GPU):
    """Review after the watcher has counted so many hours today, and seen so many GPUs."""
    row = {"tenant": tenant, "day": timezone.localdate(), "workspace_id": PERSONAL, "is_own": True}
    TenantDay.objects.update_or_create(**row, resource=resource, defaults={"other_hours": used})
    GpuPod.objects.filter(tenant=tenant).delete()
    if held:
        pod = {"uid": tenant.name, "name": "train", "namespace": tenant.personal, "workspace_id": PERSONAL}
        GpuPod.objects.create(**pod, tenant=tenant, gpus=held, since=timezone.now())
    return review(tenant)


def review(tenant):
    tasks.review_gpu_hours()
    return fresh(tenant).gpu_hours


def set_hours(course, hours):
    workspaces.update(actor=SHELL, workspace=course, changes={"gpuHoursPerWeek": hours})
