import os

import pytest

pytest_plugins = [
    "tests.servers.folders",  # before those that import it, or pytest cannot rewrite its asserts
    "tests.servers.browser",
    "tests.servers.cluster",
    "tests.servers.keycloak",
    "tests.servers.portal",
    "tests.servers.waiting",
    "tests.servers.wheel",
    "tests.servers.lab",
    "tests.servers.programs",
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share servers run in one process, so that each set is started once, and side by side with the rest."""
    for item in items:
        for fixture in ("crowd", "portal", "cluster", "keycloak_server"):
            if fixture in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group("cluster" if fixture == "keycloak_server" else fixture))
                break


def _refuse_skip_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI", "").lower() == "true":
        report.outcome = "failed"
        report.longrepr = f"With CI=true nothing may be skipped. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _refuse_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _refuse_skip_in_ci((yield))
