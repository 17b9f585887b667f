"""People for whom the portal can act in the cluster. With `lab` no worker runs, so their accounts are bound here."""

from datetime import timedelta

from django.test import Client

from core.actor import SYSTEM
from tenants.credentials import services as credentials
from tenants.workloads import sharing
from tests.factories import actor_of, fresh
from tests.pages import text_of


def let_in(lab, *accounts):
    """Do what a worker does after these people's first visit to My workloads."""
    for account in accounts:
        credentials.open_account(SYSTEM, fresh(account.tenant))
    lab.settle()


def share(account, workspace_name, *, may_write=False, hours=1):
    terms = {"workspace_name": workspace_name, "length": timedelta(hours=hours), "may_write": may_write}
    sharing.start(actor=actor_of(account), tenant=fresh(account.tenant), **terms)


def signed_in(account):
    client = Client()
    client.force_login(account)
    return client


def live(client, namespace):
    """What the list says, as an open page fetches it."""
    return text_of(client.get(f"/workloads/{namespace}/list/", headers={"HX-Request": "true"}))
