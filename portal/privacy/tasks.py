from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.utils import timezone

from core.audit.models import AuditEntry
from core.sync.models import Hold

BATCH, BATCHES = 5000, 40  # short statements, and a worker that is soon handed back; the next run takes the rest


@shared_task
def forget_old_entries() -> None:
    """Released holds go with them, since they too list people."""
    if not settings.PORTAL_AUDIT_DAYS:
        return
    limit = timezone.now() - timedelta(days=settings.PORTAL_AUDIT_DAYS)
    Hold.objects.filter(released_at__lt=limit).delete()
    old = AuditEntry.objects.filter(at__lt=limit).exclude(kind="demo")  # by that one the local stack knows its data
    for _ in range(BATCHES):
        if AuditEntry.objects.filter(pk__in=old.order_by("at").values("pk")[:BATCH]).delete()[0] < BATCH:
            return
