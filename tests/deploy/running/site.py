"""A university's servers and a cluster with a real node, and what an operator and a student do there.

PostgreSQL, Redis and Keycloak run on the host, outside the cluster. Pods reach them through the node's address.
"""

import json
import re
import secrets
import shutil
import socket
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from core.kube import kinds, metadata
from portal.install.realm import CLUSTER_CLIENT, PORTAL_CLIENT, SYNC_CLIENT
from portal.local import tls
from portal.local.control_plane import ControlPlane
from portal.local.node import relay
from portal.local.node.configuration import ADDRESS
from portal.local.postgres import Postgres
from portal.local.redis import Redis
from portal.local.state import HOST
from tests.servers import images
from tests.servers.cluster import ClusterClient
from tests.servers.node import running_node
from tests.servers.thrift import thrifty
from tests.servers.waiting import wait_until

NAMESPACE = "portal-system"
RESTRICTED = {metadata.POD_SECURITY + "enforce": "restricted"}
PATIENCE = 600
# One name for Keycloak, as its tokens demand. Chromium takes it for loopback. A pod's search list makes it the
# Service `sso` in the namespace `localhost`.
SSO = "sso.localhost"


@dataclass(frozen=True)
class Release:
    source: Path
    archive: Path

    @property
    def chart(self):
        return self.source / "deploy/chart"

    def command(self, *args, input="", **env):
        """`tenant-portal`, on the operator's machine."""
        return images.run(sys.executable, "-m", "portal", *args, cwd=self.source, input=input, env=env)


class RunningSite(ExitStack):
    def __init__(self, state, keycloak, helm):
        super().__init__()
        self.state, self.keycloak, self.helm_path = state, keycloak, helm
        self.postgres, self.redis = thrifty(Postgres(state)), Redis(state)
        self.cluster = ClusterClient(thrifty(ControlPlane(state)))
        self.certificate = tls.issue(state, "ingress")
        self.url = f"https://localhost:{state.port('ingress-https')}"
        self.secret = {
            "PORTAL_DATABASE_URL": self.postgres.url.replace(HOST, ADDRESS),
            "PORTAL_REDIS_URL": self.redis.url.replace(HOST, ADDRESS),
            **{
                f"PORTAL_{name}": secrets.token_hex(32)
                for name in ("SECRET_KEY", "OIDC_CLIENT_SECRET", "KEYCLOAK_SYNC_CLIENT_SECRET")
            },
        }
        self.realm = keycloak.make_realm()
        for client in self.realm.call("GET", "/clients"):
            if client["clientId"] in (PORTAL_CLIENT, SYNC_CLIENT, CLUSTER_CLIENT):
                self.realm.call("DELETE", f"/clients/{client['id']}")
        self.values = {
            "image": {"repository": images.REPOSITORY},
            "settings": {
                "PORTAL_URL": self.url,
                "PORTAL_KEYCLOAK_URL": keycloak.https_url.replace(HOST, SSO),
                "PORTAL_KEYCLOAK_REALM": self.realm.name,
                "PORTAL_KEYCLOAK_CA_FILE": "/etc/tenant-portal/sso.crt",
                "PORTAL_CLUSTER_URL": self.cluster.url,
                "PORTAL_CLUSTER_CA_FILE": "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt",
                "PORTAL_ADDONS": ["pools"],
            },
            "certificates": "authorities",
            "ingress": {"enabled": True, "tlsSecret": "tenant-portal-tls"},
        }

    def start(self, *releases):
        """Everything up to step 2 of docs/operators/install.md. The node's folder stands in for a registry."""
        self.callback(self.postgres.stop)
        self.postgres.process.start()
        for process in (self.redis.process, *self.cluster.processes.values()):
            self.callback(process.kill)
            process.start()
        registry = self.state.folder("node") / "images"
        registry.mkdir()
        for number, release in enumerate(releases):
            copy = registry / f"portal-{number}.tar"
            self.callback(copy.unlink)
            shutil.copyfile(release.archive, copy)
        node = self.enter_context(running_node(self.cluster))
        self.socket_on_node = relay.sockets_in(Path(f"/proc/{node.processes['node'].pid}/ns/net"))
        sso_port = urlsplit(self.keycloak.https_url).port
        for port in (self.state.port("postgres"), self.redis.port, sso_port):
            self.callback(relay.Forward(port, self.socket_on_node, socket.socket, HOST, listen=ADDRESS).close)
        self._name_keycloak(sso_port)

        self.cluster.post(kinds.NAMESPACE.path(), kinds.NAMESPACE.new(NAMESPACE, labels=RESTRICTED))
        pair = {"tls.crt": self.certificate.file.read_text(), "tls.key": self.certificate.key_file.read_text()}
        for kind, name, body in (
            ("secrets", "tenant-portal", {"stringData": self.secret}),
            ("secrets", "tenant-portal-tls", {"type": "kubernetes.io/tls", "stringData": pair}),
            ("configmaps", "authorities", {"data": {"sso.crt": self.keycloak.ca_file.read_text()}}),
        ):
            self.cluster.post(f"/api/v1/namespaces/{NAMESPACE}/{kind}", {"metadata": {"name": name}} | body)

    def _name_keycloak(self, port):
        name, namespace = SSO.split(".")
        self.cluster.post(kinds.NAMESPACE.path(), kinds.NAMESPACE.new(namespace))
        ports = [{"name": "https", "port": port}]
        service = {"metadata": {"name": name}, "spec": {"ports": ports}}
        self.cluster.post(f"/api/v1/namespaces/{namespace}/services", service)
        endpoints = {
            "metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}},
            "addressType": "IPv4",
            "endpoints": [{"addresses": [ADDRESS]}],
            "ports": ports,
        }
        self.cluster.post(f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices", endpoints)

    def set_up_realm(self, release):
        settings = {name: self.values["settings"][name] for name in ("PORTAL_URL", "PORTAL_KEYCLOAK_REALM")}
        settings |= {"PORTAL_KEYCLOAK_URL": self.keycloak.url, "KEYCLOAK_ADMIN_PASSWORD": self.keycloak.admin_password}
        settings |= {name: value for name, value in self.secret.items() if name.endswith("CLIENT_SECRET")}
        release.command("setup_realm", f"--admin={self.keycloak.admin_username}", **settings)

    def helm(self, *args, input=""):
        flags = ["-n", NAMESPACE, f"--kubeconfig={self.cluster.admin_kubeconfig}", f"--timeout={PATIENCE}s"]
        try:
            return images.run(self.helm_path, *args, *flags, input=input, env={"HOME": self.state.folder("helm")})
        except AssertionError as failure:
            failure.add_note(self.report())
            raise

    def install(self, release, values=None):
        values = values or json.dumps(self.values)
        self.helm("upgrade", "--install", "tenant-portal", release.chart, "-f", "-", "--wait", input=values)
        wait_until(lambda: self.session().get(f"{self.url}/readyz", timeout=60).ok, PATIENCE)
        assert RESTRICTED.items() <= self.cluster.get(kinds.NAMESPACE.path(NAMESPACE))["metadata"]["labels"].items()

    def kubectl(self, *args, **options):
        return self.cluster.kubectl("-n", NAMESPACE, *args, **options).stdout

    def command(self, *args):
        """`tenant-portal`, in a web pod."""
        return self.kubectl("exec", self.pods("web")[0]["metadata"]["name"], "--", "tenant-portal", *args)

    def pods(self, part="web,worker,beat,watcher"):
        query = f"labelSelector=app.kubernetes.io/component in ({part})"
        return self.cluster.get(f"/api/v1/namespaces/{NAMESPACE}/pods?{query}")["items"]

    def wait_until_settled(self):
        """The chart's six pods are ready, and no other is coming or going."""

        def settled():
            pods = self.pods()
            staying = [pod for pod in pods if not kinds.is_terminating(pod)]
            return len(pods) == len(staying) == 6 and all(_container(pod)["ready"] for pod in pods)

        wait_until(settled, PATIENCE)

    def restarts(self):
        return {pod["metadata"]["name"]: count for pod in self.pods() if (count := _container(pod)["restartCount"])}

    def logs(self, lines=-1):
        selector = "--selector=app.kubernetes.io/name=tenant-portal"
        return self.kubectl("logs", selector, "--prefix", f"--tail={lines}", "--ignore-errors", check=False)

    def errors(self):
        lines = self.logs().splitlines()
        assert any('"level": "INFO"' in line for line in lines)
        return [line for line in lines if re.search('"level": "(ERROR|CRITICAL)"|Traceback', line)]

    def report(self):
        return self.kubectl("get", "pods") + self.kubectl("events", "--types=Warning") + self.logs(20)

    def api(self):
        """A session with an admin's token."""
        return self.session(self.command("token", "create", "test").strip())

    def session(self, token=None):
        session = self.enter_context(tls.loopback_session(self.certificate.ca_file))
        session.headers.update({"Authorization": f"Bearer {token}"} if token else {})
        return session


def _container(pod):
    return pod["status"]["containerStatuses"][0]
