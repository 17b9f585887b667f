"""The hourly sync. One worker at a time calls a platform, and it is handed back every few seconds."""

import logging
import time
from datetime import timedelta

from celery import shared_task
from django.db import OperationalError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_noop

from addons.lms import keys
from addons.lms.launches import STATE_LASTS
from addons.lms.listing import WORKER_SECONDS, PlatformReader
from addons.lms.models import CourseLink, Platform, RegistrationLink, SpentNonce, ToolKey
from addons.lms.services import places, sync
from core.sync import queue

logger = logging.getLogger(__name__)

ROUND_SECONDS = 3
LEASE = timedelta(seconds=WORKER_SECONDS + 60)
REST = timedelta(minutes=1)  # for a platform that does not answer


def _due() -> QuerySet[CourseLink]:
    now = timezone.now()
    links = CourseLink.objects.filter(due_at__lte=now, workspace__deleted_at=None, workspace__archived_at=None)
    return links.exclude(platform__paused_until__gt=now).order_by("due_at")


@shared_task
def sync_due() -> None:
    now = timezone.now()
    first = _due().filter(platform__leased_until__lte=now).select_related("platform").first()
    platform = Platform.objects.filter(pk=first.platform_id if first else 0)
    if not first or not platform.filter(leased_until__lte=now).update(leased_until=now + LEASE):
        return
    rest = REST
    try:
        rest = timedelta() if _round(first.platform) else REST
    finally:
        platform.filter(leased_until=now + LEASE).update(leased_until=timezone.now() + rest)
    queue.send("addons.lms.tasks.sync_due", queue=queue.BULK)


def _round(platform: Platform) -> bool:
    end = time.monotonic() + ROUND_SECONDS
    links = _due().filter(platform=platform).select_related("workspace", "platform")
    with PlatformReader(platform) as reader:
        while time.monotonic() < end and (link := links.first()):
            reader.session.allow(WORKER_SECONDS)
            try:
                if not sync.run(link, reader, places.actor_of(link)):
                    return False
            except OperationalError:
                raise
            except Exception:  # or this course would stay first in line, and keep all others waiting
                logger.exception("The sync of %s failed.", link.workspace.name)
                error = gettext_noop("The sync failed unexpectedly. An admin can find out why in the portal’s log.")
                sync.fail(link, error)
    return True


@shared_task
def forget_expired() -> None:
    now = timezone.now()
    SpentNonce.objects.filter(at__lt=now - 2 * STATE_LASTS).delete()
    RegistrationLink.objects.filter(expires_at__lt=now).delete()
    ToolKey.objects.filter(retired_at__lt=now - keys.OVERLAP).delete()
