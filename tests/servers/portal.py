from contextlib import contextmanager
from urllib.parse import urljoin

import pytest
import redis
import requests

from portal.realm import REALM
from tests.servers.cluster import ClusterClient
from tests.servers.folders import skip_if_unavailable

QUICK = {
    "PORTAL_DIGEST_SECONDS": "2",
    "PORTAL_SWEEP_SECONDS": "1",
    "PORTAL_HOUSEKEEPING_SECONDS": "4",
    "PORTAL_ACCOUNT_CHECK_SECONDS": "5",
    "PORTAL_MAX_BACKOFF_SECONDS": "5",
}


class Api(requests.Session):
    """`tenants/` is below /api/v1/, and `/healthz` below the site's root."""

    def __init__(self, url, token):
        super().__init__()
        self.trust_env = False
        self.base = f"{url}/api/v1/"
        self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, url, **options):
        return super().request(method, urljoin(self.base, url), **{"timeout": 60} | options)


class RunningPortal:
    """`processes` holds web, worker-1 and on, beat, watcher, redis, postgres, etcd, apiserver, controller-manager
    and keycloak. Each can `stop`, `kill`, `freeze`, `thaw`, `start` and `restart`.
    """

    def __init__(self, stack):
        self.stack = stack
        self.url = stack.application.url
        self.api = Api(self.url, stack.api_token)
        self.cluster = ClusterClient(stack.cluster)
        self.realm = stack.realm
        self.redis = redis.Redis.from_url(stack.redis.url)
        self.mail_folder = stack.application.mail_folder
        self.manage = stack.application.manage
        self.processes = stack.processes | (stack.realm.server.processes if stack.realm else {})

    def restart(self, **settings):
        """Restart the portal's own processes, with these settings changed."""
        self.stack.application.stop()
        self.stack.application.env.update(settings)
        self.stack.application.start()

    def reach_cluster_through(self, url):
        """Restart the portal's own processes with another address for the API server."""
        kubeconfig = self.cluster.portal_kubeconfig_via(url, self.cluster.folder / "detour.kubeconfig")
        self.restart(PORTAL_KUBECONFIG=str(kubeconfig))


@pytest.fixture(scope="session")
def start_portal(request, server_folder):
    """`with start_portal(settings={...}, postgres=True, workers=2, demo=False, keycloak=False) as portal:`"""

    @contextmanager
    def start(settings=None, realm_name=None, **choices):
        from portal.local.stack import Options, Stack

        options = Options(settings=QUICK | (settings or {}), **choices)
        realm = request.getfixturevalue("keycloak_server").name_realm(realm_name) if options.keycloak else None
        stack = Stack(server_folder("portal"), options, realm)
        try:
            with skip_if_unavailable():
                stack.start()
            yield RunningPortal(stack)
        finally:
            for process in stack.processes.values():
                process.kill()
            stack.stop()

    return start


@pytest.fixture(scope="session")
def portal(start_portal):
    """The whole system as `tenant-portal local` runs it, with the demo data. Shared, so use names of your own."""
    with start_portal(realm_name=REALM) as shared:  # the realm in which each demo person has their `sub`
        yield shared
