import os

import pytest

pytest_plugins = [
    "tests.servers.folders",  # these two before those that import them, or pytest cannot rewrite their asserts
    "tests.servers.scheduling",
    "tests.servers.browser",
    "tests.servers.cluster",
    "tests.servers.directory",
    "tests.servers.keycloak",
    "tests.servers.portal",
    "tests.servers.waiting",
    "tests.servers.wheel",
    "tests.servers.lab",
    "tests.servers.programs",
    "tests.course",
]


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


def pytest_terminal_summary(terminalreporter):
    if not os.environ.get("REFERENCE_CRDS"):
        terminalreporter.write_line("tests/conformance/ was left out: REFERENCE_CRDS names no folder of CRDs.")
