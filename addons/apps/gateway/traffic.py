"""When each Service last had traffic through the gateway. Opening it counts, and a WebSocket's pings do not."""

from datetime import datetime, timedelta

from django.db.models import Max
from django.utils import timezone

from addons.apps.gateway.models import Target

GRAIN = timedelta(minutes=1)


def last_traffic(namespace: str, service: str) -> datetime | None:
    targets = Target.objects.filter(namespace__name=namespace, service=service)
    return targets.aggregate(last=Max("last_traffic_at"))["last"]


def note(target: Target, idle_seconds: float = 0) -> None:
    at = timezone.now() - timedelta(seconds=idle_seconds)
    if at > target.last_traffic_at + GRAIN:
        Target.objects.filter(pk=target.pk, last_traffic_at__lt=at).update(last_traffic_at=at)
