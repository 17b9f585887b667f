import pytest

from portal.local.node import programs
from tests.servers.folders import skip_if_unavailable


@pytest.fixture(scope="module")
def bare_cluster(start_cluster):
    with skip_if_unavailable():
        programs.check_machine()
    with start_cluster() as cluster:
        yield cluster
