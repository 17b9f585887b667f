"""Single processes of the portal, on a copy of the test's database: much cheaper than a stack."""

import json
import sys

import pytest
from django.db import connection

from portal.local.application import PACKAGE_PARENT
from portal.local.process import Process
from portal.local.state import StackFolder
from tests.servers.fetch import HELM
from tests.servers.folders import skip_if_unavailable


class Programs:
    def __init__(self, folder):
        self.state, self.started = StackFolder(folder), []
        self.database = self.state.root / "db.sqlite3"

    def launch(self, name, *arguments, **env):
        """`python -m ARGUMENTS`, with JSON logs. The first one takes the copy."""
        if not self.started:
            self.database.write_bytes(connection.connection.serialize())
        env = {
            "PYTHONPATH": str(PACKAGE_PARENT),
            "DJANGO_SETTINGS_MODULE": "portal.settings.local",
            "PORTAL_DATABASE_URL": f"sqlite:///{self.database}",
            "PORTAL_LOG_FORMAT": "json",
            "CELERY_SKIP_CHECKS": "1",
            **env,
        }
        process = Process(name, [sys.executable, "-m", *arguments], self.state.root, self.state.log(name), env=env)
        self.started.append(process)
        process.launch()
        return process

    def exit_status(self, process):
        return process._child.wait(120)

    def end(self, process):
        process.ask_to_stop()
        return self.exit_status(process)


def logged(process):
    """Fails on a line that is not JSON."""
    return [json.loads(line) for line in process.output().split("\n")[:-1]]


@pytest.fixture
def programs(db, server_folder):
    programs = Programs(server_folder("programs"))
    yield programs
    for process in programs.started:
        process.kill()


@pytest.fixture(scope="session")
def helm():
    with skip_if_unavailable():
        return HELM.program("helm")
