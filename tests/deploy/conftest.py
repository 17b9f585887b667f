import pytest

from tests.servers.fetch import HELM
from tests.servers.folders import skip_if_unavailable


@pytest.fixture(scope="session")
def helm():
    with skip_if_unavailable():
        return HELM.program("helm")
