"""The node's processes: the scheduler, `init.sh` with the node's daemons in it, and the relay."""

import json
import os
import signal
import sys
from pathlib import Path

from portal.local import tls, tools
from portal.local.application import interpreter_env
from portal.local.control_plane import SERVICE_NETWORK, ControlPlane
from portal.local.errors import StackError
from portal.local.node import cgroups, cluster_addons, configuration, image, programs, relay
from portal.local.process import LocalServer, Process
from portal.local.state import HOST, write_private

NODES = "/api/v1/nodes"
UNSHARE = ("--pid", "--mount", "--net", "--ipc", "--uts", "--mount-proc", "--propagation=private", "--kill-child")
DAEMONS = ("containerd", "kubelet", "kube-proxy", "kube-router", "coredns", "traefik", "local-path-provisioner")


def clear_away(control_plane: ControlPlane) -> None:
    """Delete the last run's Node, which would pass for ready, and those of its pods that an owner will replace.

    Their containers are gone. A pool would count each as a crash, or hand it out if no kubelet comes to say so.
    """
    session, url = control_plane.session, control_plane.url
    query = {"fieldSelector": f"spec.nodeName={configuration.NAME},status.phase!=Succeeded,status.phase!=Failed"}
    for pod in session.get(f"{url}/api/v1/pods", params=query, timeout=60).json()["items"]:
        if (metadata := pod["metadata"]).get("ownerReferences"):
            path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
            session.delete(url + path, params={"gracePeriodSeconds": 0}, timeout=60)
    session.delete(f"{url}{NODES}/{configuration.NAME}", timeout=60)


class LocalNode(LocalServer):
    def __init__(self, control_plane: ControlPlane, *, with_gateway: bool = False, images: Path | None = None) -> None:
        """`images` is an archive of further ones, in the cache folder."""
        super().__init__()
        programs.check_machine()
        self.control_plane = control_plane
        self.state = control_plane.state
        self.folder = self.state.folder("node")
        self.ingress_ports = {scheme: self.state.port(f"ingress-{scheme}") for scheme in ("http", "https")}
        self.with_gateway = with_gateway
        self.images = images

    @property
    def network(self) -> Path:
        """The node's network namespace."""
        return Path(f"/proc/{self.processes['node'].pid}/ns/net")

    def start(self) -> None:
        """Call `stop` afterwards, also when this fails."""
        self._write_files()
        self._register()
        init = self._add_init()
        init.is_ready = lambda: "The network is up" in init.output()
        init.start()
        self._add_scheduler().start()
        self._add_relay().start()
        init.is_ready = self._takes_pods
        init.wait_ready()

    def stop(self) -> None:
        try:
            super().stop()
        finally:
            cgroups.remove(self.state)

    def _write_files(self) -> None:
        certificate = tls.issue(self.state, "kubelet")
        copies = {
            "kubeconfig": self.control_plane.controller_kubeconfig,
            "ca.crt": certificate.ca_file,
            "kubelet.crt": certificate.file,
            "kubelet.key": certificate.key_file,
        }
        files = configuration.files(programs.find("ptp").parent, self.state.port("kubelet"))
        files |= cluster_addons.files(self.ingress_ports)
        for name in ("network", "images", "volumes"):
            (self.folder / name).mkdir(exist_ok=True)
        for name, text in (files | {name: source.read_text() for name, source in copies.items()}).items():
            write_private(self.folder / name, text)
        image.pack(self.folder / "images" / "demo-shell.tar")
        (link := self.folder / "images" / "cached.tar").unlink(missing_ok=True)
        if self.images:  # by its path inside the node
            link.symlink_to(f"{configuration.FOLDER}/tools/{self.images.relative_to(tools.cache_folder())}")

    def _register(self) -> None:
        clear_away(self.control_plane)
        answer = self.control_plane.session.post(self.control_plane.url + NODES, json=configuration.node(), timeout=60)
        if not answer.ok:
            raise StackError(f"The cluster refused the node: {answer.text}")
        objects = {"apiVersion": "v1", "kind": "List", "items": cluster_addons.objects(self.state.port("apiserver"))}
        self.control_plane.kubectl(
            "apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-", input=json.dumps(objects)
        )

    def _takes_pods(self) -> bool:
        for process in self.processes.values():
            process.check()
        with tls.loopback_session() as session:
            session.get(f"http://{HOST}:{self.ingress_ports['http']}", timeout=60, allow_redirects=False)
        node = self.control_plane.session.get(
            f"{self.control_plane.url}{NODES}/{configuration.NAME}", timeout=60
        ).json()
        conditions = {condition["type"]: condition["status"] for condition in node["status"].get("conditions", [])}
        return conditions.get("Ready") == "True" and not node["spec"].get("taints")

    def _add_init(self) -> Process:
        for daemon in DAEMONS:
            self.state.log(daemon)  # sets a long one aside
        folders = [f"{configuration.FOLDER}/tools/{tool.fetch().name}/bin" for tool in programs.TOOLS]
        env = {
            "PATH": os.pathsep.join([*folders, programs.search_path()]),
            "TMPDIR": "/tmp",
            "NAME": configuration.NAME,
            "ADDRESS": configuration.ADDRESS,
            "API_PORT": str(self.state.port("apiserver")),
            "SERVICE_NETWORK": SERVICE_NETWORK,
            "CGROUPS": "\n".join(f"{place} {group}" for place, group in cgroups.create(self.state).items()),
            "TOOLS": str(tools.cache_folder()),
            "LOGS": str(self.state.folder("logs")),
        }
        command: list[str | Path] = [programs.find("unshare"), *UNSHARE, "/bin/sh", Path(__file__).with_name("init.sh")]
        # It keeps nothing that an orderly stop would save.
        return self.add(
            Process("node", command, self.folder, self.state.log("node"), env=env, stop_signal=signal.SIGKILL)
        )

    def _add_scheduler(self) -> Process:
        command = [str(tools.KUBERNETES.program("kube-scheduler")), "--leader-elect=false", "--secure-port=0"]
        command.append(f"--kubeconfig={self.control_plane.controller_kubeconfig}")
        return self.add(Process("scheduler", command, self.folder, self.state.log("scheduler")))

    def _add_relay(self) -> Process:
        command = [sys.executable, "-P", "-m", relay.__name__, str(self.network)]
        command += [str(self.state.port(name)) for name in ("apiserver", "kubelet")]
        inside = [*self.ingress_ports.values(), *([self.state.port("gateway")] if self.with_gateway else [])]
        command += [str(self.control_plane.certificate.ca_file), " ".join(map(str, inside))]
        command += [str(self.state.port("web"))] if self.with_gateway else []
        env = interpreter_env() | {"TOKEN": self.control_plane.admin_token}
        process = Process("relay", command, self.folder, self.state.log("relay"), env=env)
        process.is_ready = lambda: relay.READY in process.output()
        return self.add(process)
