from contextlib import contextmanager
from urllib.parse import urljoin

import pytest
import redis
import requests

from portal.install.realm import REALM
from portal.local.stack import Options, Stack
from tests.servers.cluster import ClusterClient
from tests.servers.folders import skip_if_unavailable
from tests.servers.scheduling import until_last_test
from tests.servers.thrift import thrifty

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


class ThriftyStack(Stack):
    def __init__(self, folder, options, realm, detour):
        super().__init__(folder, options, realm)
        self.detour = detour

    def _own(self, server):
        return super()._own(thrifty(server))

    def _start_cluster(self):
        settings = super()._start_cluster()
        if self.detour:
            path = self.cluster.folder / "detour.kubeconfig"
            settings["PORTAL_KUBECONFIG"] = str(self.cluster.portal_kubeconfig_via(self.detour(self.cluster), path))
        return settings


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


@pytest.fixture(scope="session")
def start_portal(request, server_folder):
    """`with start_portal(settings={...}, postgres=True, workers=2, demo=False, keycloak=False) as portal:`

    `detour(cluster)` gives another address by which the portal is to reach the API server.
    """

    @contextmanager
    def start(settings=None, realm_name=None, detour=None, **choices):
        options = Options(settings=QUICK | (settings or {}), **choices)
        realm = request.getfixturevalue("keycloak_server").name_realm(realm_name) if options.keycloak else None
        stack = ThriftyStack(server_folder("portal"), options, realm, detour)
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
def portal(request, start_portal):
    """The whole system as `tenant-portal local` runs it, with the demo data. Shared, so use names of your own."""
    with until_last_test(request) as servers:
        settings = {"PORTAL_SSH_KEYS_REQUIRED": "true"}
        yield servers.enter_context(start_portal(settings, realm_name=REALM))  # where each demo person has their `sub`
