from datetime import timedelta

from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from portal.signin import keycloak_sessions, refusals
from portal.signin.models import EmergencyLink, KeycloakSession, Logout

LOGOUTS_KEPT = timedelta(days=7)  # far longer than a session or an access token lasts
KEYCLOAK_SESSIONS_KEPT = timedelta(days=1)


@shared_task
def renew_sessions() -> None:
    keycloak_sessions.renew_due()


@shared_task
def forget_expired() -> None:
    SessionStore.clear_expired()
    refusals.expired().delete()
    EmergencyLink.objects.filter(expires_at__lt=timezone.now()).delete()
    Logout.objects.filter(at__lt=timezone.now() - LOGOUTS_KEPT).delete()
    KeycloakSession.objects.filter(started_at__lt=timezone.now() - KEYCLOAK_SESSIONS_KEPT).delete()
