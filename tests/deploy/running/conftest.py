from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from cryptography import x509

from portal import __version__
from portal.local import tls
from portal.local.node import programs
from portal.local.state import StackFolder
from tests.deploy.running.site import SSO, Release, RunningSite
from tests.servers import images
from tests.servers.folders import skip_if_unavailable
from tests.servers.keycloak import KeycloakServer
from tests.servers.wheel import ROOT

FIRST_RELEASE = "ba03e97", "0.1.0"


@pytest.fixture(scope="package")
def releases(tmp_path_factory):
    """Today's and the first, whose images are built side by side."""
    archive = tmp_path_factory.mktemp("image") / "image.tar"
    with skip_if_unavailable(), ThreadPoolExecutor() as pool:
        programs.check_machine()
        images.check_machine()
        first = pool.submit(images.released, ROOT, *FIRST_RELEASE)
        today = Release(ROOT, images.build(ROOT, __version__, archive))
        first = Release(first.result() / "source", first.result() / "image.tar")
    yield today, first
    archive.unlink()


@pytest.fixture(scope="package")
def start_site(releases, server_folder, helm):
    """`with start_site(*releases) as site:` has a node that holds their images. The sites share one Keycloak."""
    state = StackFolder(server_folder("keycloak"))
    with skip_if_unavailable():
        keycloak = KeycloakServer(state)
    tls.issue(state, "keycloak", also_for=[x509.DNSName(SSO)])

    @contextmanager
    def start(*held):
        with skip_if_unavailable():
            site = RunningSite(StackFolder(server_folder("site")), keycloak, helm)
        with site:
            site.start(*held)
            yield site

    try:
        keycloak.process.start()
        yield start
    finally:
        keycloak.process.kill()
