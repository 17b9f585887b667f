"""The yardstick: eight threads that send ready-made requests over kept-alive connections, and do nothing else.

It writes the very objects that the portal's builders make, under the portal's account, to servers of its own.
"""

import functools
import http.client
import json
import ssl
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import yaml
from django.core.management import call_command
from django.db import transaction

from benchmarks.site import COURSE, QUOTA, Person
from core.actor import SHELL
from core.kube import kinds, metadata
from core.kube.kinds import Object, name_of, namespace_of
from core.sync.models import ManagedNamespace
from portal.install import manifests as installation
from portal.install.realm import CLUSTER_CLIENT
from portal.local import tls
from portal.local.control_plane import ControlPlane
from portal.local.keycloak import KeycloakServer, Realm
from portal.local.state import StackFolder
from tenants import bulk, manifests
from tenants.reconciler import TenantReconciler
from workspaces import services as workspaces
from workspaces.manifests import keycloak_role

THREADS = 8
T = TypeVar("T")
Request = tuple[str, str, bytes]


@dataclass(frozen=True)
class Script:
    """What is sent for one tenant."""

    account: bytes
    create: list[Request]
    raise_quota: list[Request]


@functools.cache
def make_tables() -> None:
    call_command("migrate", verbosity=0)


def scripts(people: Sequence[Person], raised: Object = QUOTA) -> list[Script]:
    """Built in a database in memory, before any clock starts."""
    make_tables()
    with transaction.atomic():
        workspaces.create(actor=SHELL, name=COURSE, fields={"prettyName": COURSE, "quota": QUOTA})
        bulk.put_all(actor=SHELL, entries=people)
        ManagedNamespace.objects.filter(prefix="tenant").update(state=ManagedNamespace.State.READY)
        made = [_script(tenant, raised) for tenant in TenantReconciler().rows()]
        transaction.set_rollback(True)
    return made


def _script(tenant: Any, raised: Object) -> Script:
    def request(method: str, path: str, body: Object) -> Request:
        return method, path, json.dumps(body).encode()

    cr, *objects = manifests.everything(tenant)
    cr["metadata"]["annotations"][metadata.SERIAL] = "1"
    status_path = manifests.TENANT.path(tenant.name) + "/status"
    status = TenantReconciler().status(tenant, healthy=True, subscriptions={})
    create = [
        request("POST", manifests.TENANT.path(), cr),
        *(request("POST", kinds.BY_NAME[item["kind"]].path(namespace=namespace_of(item)), item) for item in objects),
        request("PATCH", status_path, {"status": status}),
    ]
    quota = next(item for item in objects if item["kind"] == kinds.RESOURCE_QUOTA.name)
    hard = dict.fromkeys(("limits.cpu", "requests.cpu"), raised["cpu"])
    raise_quota = [
        request("PATCH", kinds.RESOURCE_QUOTA.path(name_of(quota), namespace_of(quota)), {"spec": {"hard": hard}}),
        request("PATCH", status_path, {"status": {"quota": {"cpu": int(raised["cpu"])}}}),
    ]
    account = {"username": tenant.username, "firstName": tenant.first_name, "lastName": tenant.last_name}
    return Script(json.dumps(account | {"email": tenant.email, "enabled": True}).encode(), create, raise_quota)


class _Server(threading.local):
    """One connection in each thread."""

    def __init__(
        self, url: str, token: str, context: ssl.SSLContext | None = None, agent: str = metadata.MANAGER
    ) -> None:
        address = urlsplit(url).netloc
        self.token, self.agent = token, agent
        self.connection = (
            http.client.HTTPSConnection(address, context=context) if context else http.client.HTTPConnection(address)
        )

    def send(self, method: str, path: str, body: bytes) -> http.client.HTTPResponse:
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": content_type,
            "User-Agent": self.agent,
        }
        self.connection.request(method, path, body, headers)
        response = self.connection.getresponse()
        answer = response.read()
        assert response.status < 300, f"{method} {path}: {response.status} {answer!r}"
        return response


def _in_threads(work: Callable[[T], None], items: Sequence[T]) -> None:
    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(work, items))


@contextmanager
def as_admin(cluster: ControlPlane, threads: int) -> Iterator[Callable[[Sequence[Request]], object]]:
    """A way to send requests as the cluster's admin, from threads that are connected before any clock starts."""
    context = ssl.create_default_context(cafile=cluster.certificate.ca_file)
    with _connected(_Server(cluster.url, cluster.admin_token, context, "kubectl"), threads) as send:
        yield lambda requests: send([[request] for request in requests])


@contextmanager
def _connected(server: _Server, threads: int) -> Iterator[Callable[[Sequence[Sequence[Request]]], object]]:
    together = threading.Barrier(threads)

    def connect(_: int) -> None:
        together.wait()
        server.connection.connect()

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(connect, range(threads)))
        yield lambda scripts: list(pool.map(lambda script: [server.send(*one) for one in script], scripts))


class Bare:
    def __init__(self, cluster: ControlPlane, realm: Realm | None) -> None:
        self.cluster, self.realm = cluster, realm
        self.processes = cluster.processes | (realm.server.processes if realm else {})
        token = yaml.safe_load(cluster.portal_kubeconfig.read_text())["users"][0]["user"]["token"]
        self._cluster = _Server(cluster.url, token, ssl.create_default_context(cafile=cluster.certificate.ca_file))
        if realm:
            self._client = realm.call("GET", f"/clients?clientId={CLUSTER_CLIENT}")[0]["id"]
            role = keycloak_role(COURSE, "user")
            realm.call("POST", f"/clients/{self._client}/roles", {"name": role})
            self._roles = json.dumps([realm.call("GET", f"/clients/{self._client}/roles/{role}")]).encode()

    def create(self, tenants: Sequence[Script]) -> None:
        """With Keycloak, two calls more for each: one makes the user, and one gives it its role."""
        keycloak = self._sign_in(self.realm) if self.realm else None

        def create(script: Script) -> None:
            if keycloak and self.realm:
                made = keycloak.send("POST", f"/admin/realms/{self.realm.name}/users", script.account)
                user = urlsplit(made.headers["Location"]).path
                keycloak.send("POST", f"{user}/role-mappings/clients/{self._client}", self._roles)
            self.create_one(script)

        _in_threads(create, tenants)

    def create_one(self, script: Script) -> None:
        for request in script.create:
            self._cluster.send(*request)

    def connected(self) -> AbstractContextManager[Callable[[Sequence[Sequence[Request]]], object]]:
        """A way to send lists of requests: each in its order, and the lists side by side."""
        return _connected(self._cluster, THREADS)

    def raise_quota(self, tenants: Sequence[Script]) -> None:
        with self.connected() as send:
            send([script.raise_quota for script in tenants])

    def _sign_in(self, realm: Realm) -> _Server:
        form = {"grant_type": "client_credentials", "client_id": "tenant-portal-sync"}
        with tls.loopback_session() as session:
            url = f"{realm.server.url}/realms/{realm.name}/protocol/openid-connect/token"
            token = session.post(url, form | {"client_secret": realm.sync_secret}, timeout=60).json()["access_token"]
        return _Server(realm.server.url, token)


@contextmanager
def fresh_servers(*, keycloak: bool = False) -> Iterator[Bare]:
    with tempfile.TemporaryDirectory(prefix="portal-bench-") as folder:
        state = StackFolder(Path(folder))
        cluster, realm = ControlPlane(state), Realm(KeycloakServer(state), state) if keycloak else None
        try:
            if realm:
                realm.server.process.start()
                realm.install("http://127.0.0.1")
            cluster.start(installation.everything())
            yield Bare(cluster, realm)
        finally:
            for process in (cluster.processes | (realm.server.processes if realm else {})).values():
                process.kill()
