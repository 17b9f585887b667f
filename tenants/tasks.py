"""What the clock starts: idle namespaces, personal quotas that end, and the checks with Keycloak."""

from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.db.models import Q
from django.dispatch import Signal
from django.utils import timezone

from core.actor import SYSTEM
from core.errors import Fault
from core.keycloak import client as keycloak
from core.sync import edits, queue
from core.sync.models import Heartbeat
from core.transactions import writing
from tenants.accounts import keycloak_check, reconciler
from tenants.enrolment import services as enrolment
from tenants.models import Tenant

housekeeping = Signal()  # for the apps above this one


@shared_task
def keep_house() -> None:
    housekeeping.send(None)
    lapse_overrides()
    mark_idle()
    add_base_workspaces()


@shared_task
def check_accounts() -> None:
    if keycloak.is_configured():
        try:
            keycloak_check.run(keycloak.Keycloak())
        except keycloak_check.AlreadyRunning:
            return
        except Fault as fault:
            Heartbeat.beat("account check", str(fault))
        else:
            Heartbeat.beat("account check")


@shared_task
def send_password_links() -> None:
    if keycloak.is_configured():
        reconciler.send_password_links(keycloak.Keycloak())


@writing()
def mark_idle() -> None:
    """An idle tenant's reconcile removes the personal namespace, if it is empty."""
    cutoff = timezone.now() - timedelta(seconds=settings.PORTAL_KEEP_ALIVE_SECONDS)
    away = Q(active_at__lt=cutoff) & ~Q(last_login__gte=cutoff) if settings.PORTAL_KEEP_ALIVE_SECONDS else Q(pk=0)
    for idle, tenants in ((True, Tenant.objects.filter(away)), (False, Tenant.objects.exclude(away))):
        queue.mark_due(tenants.exclude(idle=idle), bulk=True)
        tenants.exclude(idle=idle).update(idle=idle)


@writing()
def lapse_overrides() -> None:
    for tenant in Tenant.objects.filter(quota_expires_at__lte=timezone.now()):
        quota = tenant.quota if tenant.file_owns("quota") else None
        edits.edit(SYSTEM, tenant, "override lapsed", quota=quota, quota_expires_at=None)


@writing()
def add_base_workspaces() -> None:
    """For tenants that are older than the setting."""
    for name in settings.PORTAL_BASE_WORKSPACES:
        for tenant in Tenant.objects.filter(deleted_at=None).exclude(memberships__workspace_id=name):
            enrolment.join_base_workspaces(tenant)
