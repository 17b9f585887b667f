"""Which process runs which test, and when a shared server may stop."""

from collections import Counter
from contextlib import ExitStack

import pytest

_tests_left = Counter()
_running = {}


def _group(item):
    """Tests of one group run in one process.

    A Keycloak costs too much to start in each process. A control plane does not, so its tests are spread by file.
    """
    if "crowd" in item.fixturenames:
        return "crowd"
    if "node_site" in item.fixturenames:
        return "node"
    if {"start_portal", "keycloak_server"} & set(item.fixturenames):
        return "portal"
    return item.path.relative_to(item.config.rootpath).as_posix() if "start_cluster" in item.fixturenames else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"server_folder", "browser", "wheel"} & set(item.fixturenames):
            item.add_marker(pytest.mark.server)
        if not item.get_closest_marker("xdist_group") and (group := _group(item)):
            item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish(session):
    _tests_left.update(name for item in session.items for name in item.fixturenames)


def until_last_test(request):
    """An ExitStack for a session's fixture, which closes as soon as no test is left that asks for the fixture."""
    _running[request.fixturename] = ExitStack()
    return _running[request.fixturename]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    try:
        return (yield)
    finally:
        _tests_left.subtract(item.fixturenames)
        for name in [name for name in _running if not _tests_left[name]]:
            _running.pop(name).close()
