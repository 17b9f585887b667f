"""A university's servers before the portal comes, and the steps of docs/operators/install.md that bring it there."""

import json
import secrets
from contextlib import ExitStack

from core.kube import kinds, metadata
from portal.install.realm import CLUSTER_CLIENT, PORTAL_CLIENT, SYNC_CLIENT
from portal.local import tls
from portal.local.control_plane import ControlPlane
from portal.local.postgres import Postgres
from portal.local.process import Process
from portal.local.redis import Redis
from portal.local.state import HOST, write_private
from portal.settings import options
from tests.deploy.pods import Pods
from tests.deploy.tls_proxy import tls_proxy
from tests.servers.cluster import ClusterClient
from tests.servers.thrift import thrifty
from tests.servers.wheel import ROOT

CHART = ROOT / "deploy/chart"
NAMESPACE = "tenant-portal"  # not the default, and named like a tenant's


class Site(ExitStack):
    def __init__(self, state, keycloak, wheel, helm):
        super().__init__()
        self.state, self.keycloak, self.wheel, self.helm_path = state, keycloak, wheel, helm
        self.url = f"https://{HOST}:{state.port('proxy')}"
        self.certificate = tls.issue(state, "proxy")
        self.postgres, self.redis = thrifty(Postgres(state)), Redis(state)
        self.cluster = ClusterClient(thrifty(ControlPlane(state)))
        self.realm = keycloak.make_realm()
        self.pods = Pods(self.cluster, NAMESPACE, wheel, state)
        self.secret = {
            "PORTAL_DATABASE_URL": self.postgres.url,
            "PORTAL_REDIS_URL": self.redis.url,
            **{
                f"PORTAL_{name}": secrets.token_hex(32)
                for name in ("SECRET_KEY", "OIDC_CLIENT_SECRET", "KEYCLOAK_SYNC_CLIENT_SECRET", "METRICS_TOKEN")
            },
        }
        self.settings = {
            "PORTAL_URL": self.url,
            "PORTAL_KEYCLOAK_URL": keycloak.https_url,
            "PORTAL_KEYCLOAK_REALM": self.realm.name,
            "PORTAL_SITE_NAME": "Lab $(POD_IP)",
        }
        self.callback(self._stop)

    def set_up_realm(self):
        """The API server starts with the very text that the command prints."""
        for client in self.realm.call("GET", "/clients"):
            if client["clientId"] in (PORTAL_CLIENT, SYNC_CLIENT, CLUSTER_CLIENT):
                self.realm.call("DELETE", f"/clients/{client['id']}")
        login = {
            "KEYCLOAK_ADMIN_PASSWORD": self.keycloak.admin_password,
            "PORTAL_KEYCLOAK_CA_FILE": str(self.keycloak.ca_file),
        }
        admin = f"--admin={self.keycloak.admin_username}"
        done = self.wheel.run("setup_realm", admin, **self.secret, **self.settings, **login)
        assert done.returncode == 0, done.stderr
        write_private(self.cluster.folder / "authentication.json", done.stdout)

    def start_servers(self):
        for process in (self.postgres.process, self.redis.process, *self.cluster.processes.values()):
            process.start()
        self.enter_context(tls_proxy(self.state.port("proxy"), self.certificate, self.state.port("web")))
        restricted = {metadata.POD_SECURITY + "enforce": "restricted"}
        self.cluster.post(kinds.NAMESPACE.path(), kinds.NAMESPACE.new(NAMESPACE, labels=restricted))
        secret = {"metadata": {"name": "tenant-portal"}, "stringData": self.secret}
        self.cluster.post(f"{self.pods.api}/secrets", secret)
        authorities = {"metadata": {"name": "authorities"}, "data": {"sso.crt": self.keycloak.ca_file.read_text()}}
        self.cluster.post(f"{self.pods.api}/configmaps", authorities)

    def install(self, **settings):
        """`helm upgrade --install`. Helm waits for the migration, which we run."""
        settings |= {
            "PORTAL_KEYCLOAK_CA_FILE": "/etc/tenant-portal/sso.crt",
            "PORTAL_ADDONS": list(options.ALL_ADDONS),
            "PORTAL_APPS_DOMAIN": "apps.example.net",
        }
        values = {
            "image": {"repository": "tenant-portal"},
            "settings": self.settings | settings,
            "certificates": "authorities",
            "listenAddress": HOST,
            "web": {"port": self.state.port("web"), "processes": 1},
            "streams": {"port": self.state.port("streams")},
            "gateway": {"port": self.state.port("gateway")},
            "worker": {"processes": 2},
            "webhook": {"port": self.state.port("webhook"), "allowFrom": [{"ipBlock": {"cidr": f"{HOST}/32"}}]},
        }
        file = write_private(self.state.root / "values.yaml", json.dumps(values))
        helm = self.helm("upgrade", "--install", "tenant-portal", CHART, "-f", file)
        try:
            helm.is_ready = lambda: self.pods.admitted("migration")
            helm.start()
            self.pods.finish_job("migration")
            helm.run()
        finally:
            helm.kill()

    def helm(self, *args):
        command = [self.helm_path, *args, "-n", NAMESPACE, f"--kubeconfig={self.cluster.admin_kubeconfig}"]
        home = self.state.folder("helm")
        return Process("helm", command, home, self.state.log("helm"), env={"HOME": str(home)})

    def browser(self):
        both = self.certificate.ca_file.read_text() + self.keycloak.ca_file.read_text()
        return self.enter_context(tls.loopback_session(write_private(self.state.root / "trusted.crt", both)))

    def _stop(self):
        for process in (*self.pods.processes.values(), *self.cluster.processes.values(), self.redis.process):
            process.kill()
        self.postgres.stop()
