import pytest

from tests.takeover.layout import Site, chart, install


@pytest.fixture(scope="package")
def crownlabs_cluster(start_cluster):
    """A control plane of their own, since these tests change the portal's rights and policies."""
    with start_cluster(gates=["CrossNamespaceVolumeDataSource"]) as cluster:
        install(cluster, chart())
        yield cluster


@pytest.fixture
def site(db, crownlabs_cluster, settings):
    return Site(crownlabs_cluster, settings)
