from celery import shared_task

from core.errors import Fault
from core.keycloak import client as keycloak
from core.sync.models import Heartbeat
from tenants import housekeeping
from tenants.accounts import check, provisioning
from tenants.enrolment.term import services as term


@shared_task
def keep_house() -> None:
    housekeeping.lapse_overrides()
    term.archive_ended()
    housekeeping.mark_idle()
    housekeeping.add_base_workspaces()


@shared_task
def check_accounts() -> None:
    if keycloak.is_configured():
        try:
            check.run(keycloak.Keycloak())
        except Fault as fault:
            Heartbeat.beat("account check", str(fault))
        else:
            Heartbeat.beat("account check")


@shared_task
def send_password_links() -> None:
    if keycloak.is_configured():
        provisioning.send_password_links(keycloak.Keycloak())
