from datetime import timedelta

from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from portal.signin.models import EmergencyLink, Logout

LOGOUTS_KEPT = timedelta(days=7)  # far longer than a session or an access token lasts


@shared_task
def forget_expired() -> None:
    SessionStore.clear_expired()
    EmergencyLink.objects.filter(expires_at__lt=timezone.now()).delete()
    Logout.objects.filter(at__lt=timezone.now() - LOGOUTS_KEPT).delete()
