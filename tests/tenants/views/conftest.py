import pytest

from tenants.models import Tenant
from tests.factories import make_person, make_workspace


@pytest.fixture
def ada(db, client, settings):
    """The tenant of a signed-in member of `physics`, for whom no reconcile has run yet."""
    settings.PORTAL_CLUSTER_URL = "https://cluster.example.org"
    make_workspace("physics")
    account = make_person("ada", {"physics": "user"})
    client.force_login(account)
    return Tenant.objects.get(name="ada")


@pytest.fixture
def observe():
    """Note on a row what a reconcile or the watcher would."""

    def note(row, **fields):
        type(row).objects.filter(pk=row.pk).update(**fields)

    return note
