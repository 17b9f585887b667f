import pytest

from tests.servers.folders import skip_if_unavailable
from tests.servers.pgbouncer import pgbouncer
from tests.system.database import WebOnPostgres


@pytest.fixture(scope="package")
def site(server_folder):
    with skip_if_unavailable():
        site = WebOnPostgres(server_folder("database"))
    try:
        site.start()
        yield site
    finally:
        site.stop()


@pytest.fixture
def pooled(site, tmp_path):
    with pgbouncer(tmp_path, site.postgres.url) as url:
        yield {"PORTAL_DATABASE_URL": url}


@pytest.fixture(params=["direct", "pooled"])
def route(request):
    """A process's settings for reaching the database."""
    return request.getfixturevalue("pooled") if request.param == "pooled" else {}
