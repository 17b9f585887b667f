import pytest

from portal.local.tools import Tool
from tests.servers.folders import skip_if_unavailable

HELM = Tool("Helm", ("kubernetes-helm 4.*",))


@pytest.fixture(scope="session")
def helm():
    with skip_if_unavailable():
        return HELM.program("helm")
