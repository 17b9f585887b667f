import pytest
from django.conf import settings

from portal.local.state import StackFolder
from tests.servers.folders import skip_if_unavailable
from tests.servers.thrift import thrifty
from tests.upgrades.database import Database


@pytest.fixture(scope="module")
def database(server_folder):
    with skip_if_unavailable():
        database = thrifty(Database(StackFolder(server_folder("upgrades"))))
    try:
        database.process.start()
        yield database
    finally:
        database.stop()


@pytest.fixture
def env(database):
    return {
        "DJANGO_SETTINGS_MODULE": "portal.settings.local",
        "PORTAL_ADDONS": ",".join(settings.PORTAL_ADDONS),
        "PORTAL_DATABASE_URL": database.url,
    }


@pytest.fixture
def run(wheel, env):
    """`tenant-portal` on that database. It must succeed."""

    def run(*args):
        done = wheel.run(*args, **env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
