from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.utils import timezone

from teaching.usage.models import TenantDay, TenantMonth, UsageCursor, UsageGap, WorkspaceDay, WorkspaceMonth
from teaching.usage.timeline import start_of

BATCH, BATCHES = 10_000, 20  # of each table; the next run takes the rest


@shared_task
def forget_old_usage() -> None:
    """A month's sum goes with its first day. Reports then read what is left of that month day by day."""
    if not settings.PORTAL_USAGE_DAYS:
        return
    first = timezone.localdate() - timedelta(days=settings.PORTAL_USAGE_DAYS)
    UsageCursor.objects.filter(since__lt=start_of(first)).update(since=start_of(first))
    UsageGap.objects.filter(until__lte=start_of(first)).delete()
    for model in (TenantMonth, WorkspaceMonth, TenantDay, WorkspaceDay):
        old = model.objects.filter(day__lt=first).values_list("pk", flat=True)
        for _ in range(BATCHES):
            if model.objects.filter(pk__in=old[:BATCH]).delete()[0] < BATCH:
                break
