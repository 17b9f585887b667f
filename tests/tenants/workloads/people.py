"""People for whom the portal can act in the cluster. With `lab` no worker runs, so their accounts are bound here."""

from core.actor import SYSTEM
from tenants.credentials import services as credentials
from tests.factories import fresh


def let_in(lab, *accounts):
    """Do what a worker does after these people's first visit to My workloads."""
    for account in accounts:
        credentials.open_account(SYSTEM, fresh(account.tenant))
    lab.settle()
