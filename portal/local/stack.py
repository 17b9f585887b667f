"""The whole system, started in order and stopped in reverse."""

import logging
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from portal.install import default_limits, manifests
from portal.local import tools
from portal.local.application import Application
from portal.local.cluster import KubectlCluster
from portal.local.control_plane import MUTATING_POLICY, ControlPlane
from portal.local.errors import StackError, Unavailable
from portal.local.keycloak import KeycloakServer, Realm
from portal.local.node import app_images, cgroups, configuration, image, programs
from portal.local.node.server import LocalNode, clear_away
from portal.local.people import DEMO_PEOPLE, DemoPerson
from portal.local.postgres import Postgres
from portal.local.process import LocalServer, Process
from portal.local.redis import Redis
from portal.local.state import HOST, StackFolder, is_free, write_private

log = logging.getLogger(__name__)
S = TypeVar("S", bound=LocalServer)
# Browsers lead all of *.localhost to loopback. To them it is another site than the portal's 127.0.0.1.
APPS_DOMAIN = "apps.localhost"


@dataclass(frozen=True)
class Options:
    port: int | None = None  # None picks a free one
    demo: bool = True
    keycloak: bool = True
    postgres: bool = False
    kubeconfig: Path | None = None
    node: bool = False
    workers: int = 1
    settings: Mapping[str, str] = field(default_factory=dict)
    streams: bool = False  # a node brings that process anyway
    app_images: bool = False  # the node also gets JupyterLab and a kubectl shell, which makes its start slower


class Stack:
    redis: Redis
    cluster: KubectlCluster
    application: Application
    api_token: str
    node: LocalNode | None = None

    def __init__(self, folder: Path, options: Options, realm: Realm | None = None) -> None:
        """With `realm`, the stack uses that one, in a Keycloak that somebody else runs."""
        if options.kubeconfig and not options.kubeconfig.is_file():
            raise StackError(f"There is no kubeconfig at {options.kubeconfig}.")
        if options.node and options.kubeconfig:
            raise StackError("--node adds a node to the stack's own cluster, so it does not go with --kubeconfig.")
        if options.node:
            programs.check_machine()
        self.options = options
        self.realm = realm
        self.state = StackFolder(folder)
        self.env_file = self.state.root / "env"
        self._servers: list[LocalServer] = []
        self._claimed = False

    @property
    def people(self) -> list[DemoPerson]:
        """Without demo data there is still the admin, or nobody could sign in."""
        return [person for person in DEMO_PEOPLE if self.options.demo or person.is_admin]

    @property
    def processes(self) -> dict[str, Process]:
        return {name: process for server in self._servers for name, process in server.processes.items()}

    def start(self) -> None:
        """Call `stop` afterwards, also when this fails."""
        self._claim()
        self._fetch()
        if self.options.keycloak and not self.realm:
            self.realm = self._launch_keycloak()
        settings = {**self._start_stores(), **self._start_cluster(), **self.options.settings}
        log.info("Preparing the database")
        self.application = self._own(Application(self.state, settings, workers=self.options.workers))
        if self.options.streams or self.node:
            self.application.add_streams()
        if self.node and self.node.with_gateway:
            inside = [str(programs.find("nsenter")), f"--net={self.node.network}"]
            self.application.add_gateway(inside, configuration.ADDRESS)
        self.application.migrate()
        first_start = not self.state.recall("api-token")
        self.api_token = self.application.prepare(demo=self.options.demo)
        log.info("Starting the portal")
        self.application.start()
        if first_start and self.options.demo:
            log.info("Syncing the demo data")
            self.application.wait_synced(self.api_token)
        self.check()
        self._write_env()

    def check(self) -> None:
        """Raise if a process has died."""
        for process in self.processes.values():
            process.check()

    def stop(self) -> None:
        try:
            for server in reversed(self._servers):
                server.stop()
        finally:  # also when that is interrupted
            for process in self.processes.values():
                process.kill()
            if self._claimed:
                self.env_file.unlink(missing_ok=True)
                self.state.unlock()
                self._claimed = False

    def _own(self, server: S) -> S:
        self._servers.append(server)
        return server

    def _claim(self) -> None:
        self.state.lock()
        self._claimed = True
        self._servers = []
        self.env_file.unlink(missing_ok=True)  # scripts wait for it to appear
        cgroups.remove(self.state)  # all that a killed node leaves
        if port := self.options.port:
            if not is_free(port):
                raise StackError(
                    f"Port {port} on {HOST} is busy, or not open to this user. "
                    "Stop what listens there, or choose another with --port."
                )
            self.state.use_port("web", port)
        self._keep_choice("database", "PostgreSQL (--postgres)" if self.options.postgres else "SQLite")

    def _keep_choice(self, name: str, choice: str) -> None:
        """A folder's database and cluster belong together. Swapping one would look like a loss of data."""
        earlier = self.state.recall(name)
        if earlier not in (None, choice) and self.state.recall("api-token"):
            raise StackError(
                f"The stack in {self.state.root} has {earlier} as its {name}, not {choice}. "
                "Start it as before, or use another --dir."
            )
        self.state.remember(name, choice)

    def _fetch(self) -> None:
        for tool in (tools.REDIS, tools.KUBECTL, *([] if self.options.kubeconfig else [tools.KUBERNETES])):
            tool.fetch()
        for tool in programs.TOOLS if self.options.node else ():
            tool.fetch()

    def _launch_keycloak(self) -> Realm | None:
        try:
            keycloak = self._own(KeycloakServer(self.state))
        except Unavailable as error:
            log.warning("%s\nGoing on WITHOUT Keycloak: the demo accounts sign in with a password form.", error)
            return None
        log.info("Starting Keycloak")
        keycloak.process.launch()
        return Realm(keycloak, self.state)

    def _start_stores(self) -> dict[str, str]:
        log.info("Starting Redis")
        self.redis = self._own(Redis(self.state))
        self.redis.process.start()
        settings = {"PORTAL_REDIS_URL": self.redis.url}
        if self.options.postgres:
            postgres = self._own(Postgres(self.state))
            log.info("Starting PostgreSQL")
            postgres.process.start()
            settings["PORTAL_DATABASE_URL"] = postgres.url
        return settings

    def _start_cluster(self) -> dict[str, str]:
        if self.realm:
            # First, since the API server asks a missing issuer again only every ten seconds.
            self.realm.server.process.wait_ready()
            self.realm.install(Application.url_for(self.state), self.people)
        if self.options.kubeconfig:
            self.cluster = self._own(KubectlCluster(self.state, self.options.kubeconfig.absolute()))
            self._keep_choice("cluster", f"{self.cluster.url} (--kubeconfig)")
            self.cluster.refuse_crownlabs()
            log.info("Installing the CRDs and RBAC at %s", self.cluster.url)
        else:
            self._keep_choice("cluster", "its own control plane")
            log.info("Starting Kubernetes")
            self.cluster = self._own(ControlPlane(self.state, self.realm.issuer if self.realm else None))
        installed, settings = manifests.everything(), {}
        if isinstance(self.cluster, ControlPlane):
            settings["PORTAL_MUTATING_POLICY"] = MUTATING_POLICY
            installed += [item for item in default_limits.everything(MUTATING_POLICY) if item not in installed]
        self.cluster.start(installed)
        if self.options.node and isinstance(self.cluster, ControlPlane):
            log.info("Starting the node")
            with_gateway = "apps" in self.options.settings.get("PORTAL_ADDONS", "apps").split(",")
            images = app_images.fetch() if with_gateway and self.options.app_images else None
            self.node = self._own(LocalNode(self.cluster, with_gateway=with_gateway, images=images))
            if images:
                settings["PORTAL_APP_IMAGES"] = ",".join(map("=".join, app_images.IMAGES.items()))
            if with_gateway:
                settings["PORTAL_APPS_DOMAIN"] = f"{APPS_DOMAIN}:{self.state.port('gateway')}"
            settings["PORTAL_VOLUME_READER_IMAGE"] = image.IMAGE
            self.node.start()
        elif isinstance(self.cluster, ControlPlane):
            clear_away(self.cluster)
        return settings | self.cluster.settings() | (self.realm.settings() if self.realm else {})

    def _write_env(self) -> None:
        values = self.application.settings | {
            "PORTAL_API_TOKEN": self.api_token,
            "KUBECONFIG": str(self.cluster.admin_kubeconfig),
            "KUBECTL": str(self.cluster.kubectl_path),
        }
        if self.node:
            values |= {f"INGRESS_{name.upper()}_PORT": str(port) for name, port in self.node.ingress_ports.items()}
        if self.realm:
            values["KEYCLOAK_ADMIN"] = self.realm.server.admin_username
            values["KEYCLOAK_ADMIN_PASSWORD"] = self.realm.server.admin_password
        write_private(self.env_file, "".join(f"{name}={shlex.quote(value)}\n" for name, value in values.items()))
