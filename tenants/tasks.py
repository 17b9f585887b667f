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


# These ask first without the lock, since there is seldom anything to do, and every edit would wait for the search.


def mark_idle() -> None:
    """An idle tenant's reconcile removes the personal namespace, if it is empty."""
    cutoff = timezone.now() - timedelta(seconds=settings.PORTAL_KEEP_ALIVE_SECONDS)
    away = Q(active_at__lt=cutoff) & ~Q(last_login__gte=cutoff) if settings.PORTAL_KEEP_ALIVE_SECONDS else Q(pk=0)
    for idle, tenants in ((True, Tenant.objects.filter(away)), (False, Tenant.objects.exclude(away))):
        if (changing := tenants.exclude(idle=idle)).exists():
            queue.mark_due(changing, bulk=True, idle=idle)


def lapse_overrides() -> None:
    if (ended := Tenant.objects.filter(quota_expires_at__lte=timezone.now())).exists():
        with writing():
            for tenant in ended:
                quota = tenant.quota if tenant.file_owns("quota") else None
                edits.edit(SYSTEM, tenant, "override lapsed", quota=quota, quota_expires_at=None)


def add_base_workspaces() -> None:
    """For tenants that are older than the setting."""
    for name in settings.PORTAL_BASE_WORKSPACES:
        if (outside := Tenant.objects.filter(deleted_at=None).exclude(memberships__workspace_id=name)).exists():
            with writing():
                for tenant in outside:
                    enrolment.join_base_workspaces(tenant)
