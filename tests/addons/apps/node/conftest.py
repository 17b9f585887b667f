"""One node and one portal for all of this package. It has the demo data, and signs people in without Keycloak."""

import pytest

from tests.addons.apps.node.site import NodeSite
from tests.servers.scheduling import until_last_test


@pytest.fixture(scope="session")
def node_site(request, start_portal):
    """Shared, so use people of your own: `node_site.person()`."""
    with until_last_test(request) as servers:
        yield NodeSite(servers.enter_context(start_portal(node=True, app_images=True, keycloak=False)))
