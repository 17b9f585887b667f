"""State folders for servers. A failing test's report shows what was logged in them while it ran."""

import shutil
from contextlib import contextmanager

import pytest

from portal.local.errors import Unavailable

_folders = []
_sizes_before = {}


@contextmanager
def skip_if_unavailable():
    try:
        yield
    except Unavailable as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def server_folder(tmp_path_factory):
    """`server_folder(name)` makes a folder for a stack. Only its logs outlast the run: etcd alone takes 130 MB."""

    def make(name):
        _folders.append(tmp_path_factory.mktemp(name))
        return _folders[-1]

    yield make
    for folder in _folders:
        for data in ("cluster", "keycloak", "postgres"):
            shutil.rmtree(folder / data, ignore_errors=True)


def _log_sizes():
    return {log: log.stat().st_size for folder in _folders for log in sorted(folder.glob("logs/*.log"))}


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    _sizes_before.update(_log_sizes())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed:
        for log in _log_sizes():
            if lines := log.read_bytes()[_sizes_before.get(log, 0) :].decode(errors="replace").splitlines():
                report.sections.append((str(log), "\n".join(line[:300] for line in lines[-30:])))
    return report
