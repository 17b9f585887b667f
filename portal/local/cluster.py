"""What the stack does to a cluster, its own or an existing one: install our manifests and make the portal's login."""

import base64
import json
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any

from core.kube.crownlabs import FINALIZER
from portal.local import tools
from portal.local.errors import StackError
from portal.local.process import LocalServer
from portal.local.state import StackFolder, write_private

NAMESPACE = "portal-system"
SERVICE_ACCOUNT = "tenant-portal"
PORTAL_USER = f"system:serviceaccount:{NAMESPACE}:{SERVICE_ACCOUNT}"


def write_kubeconfig(path: Path, cluster: dict[str, Any], token: str) -> Path:
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "local", "cluster": cluster}],
        "users": [{"name": "local", "user": {"token": token}}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
        "current-context": "local",
    }
    return write_private(path, json.dumps(config, indent=2))


class KubectlCluster(LocalServer):
    def __init__(self, state: StackFolder, admin_kubeconfig: Path) -> None:
        super().__init__()
        self.state = state
        self.folder = state.folder("cluster")
        self.admin_kubeconfig = admin_kubeconfig
        self.portal_kubeconfig = self.folder / "portal.kubeconfig"
        self.kubectl_path = tools.KUBECTL.program("kubectl")
        self._portal_token = ""

    @cached_property
    def entry(self) -> dict[str, Any]:
        """The address and authority of the kubeconfig's current cluster."""
        [cluster] = json.loads(self.kubectl("config", "view", "--minify", "--flatten", "-o=json").stdout)["clusters"]
        return cluster["cluster"]

    @property
    def url(self) -> str:
        return self.entry["server"]

    def refuse_crownlabs(self) -> None:
        """We would replace its CRDs, and take its Tenants over into a throwaway database."""
        query = ("get", "tenants.crownlabs.polito.it", "-o=jsonpath={.items[*].metadata.finalizers}")
        if FINALIZER in self.kubectl(*query, check=False).stdout:
            raise StackError(
                f"CrownLabs runs at {self.url}, and the local stack would take its Tenants over. "
                "Use another cluster, or migrate as docs/operators/crownlabs.md describes."
            )

    def start(self, manifests: list[dict[str, Any]]) -> None:
        documents = json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests})
        self.kubectl("apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-", input=documents)
        self._wait_established([m["metadata"]["name"] for m in manifests if m["kind"] == "CustomResourceDefinition"])
        self._portal_token = self.kubectl(
            "create", "token", SERVICE_ACCOUNT, f"--namespace={NAMESPACE}", "--duration=8760h"
        ).stdout.strip()
        write_kubeconfig(self.portal_kubeconfig, self.entry, self._portal_token)

    def portal_kubeconfig_via(self, url: str, path: Path) -> Path:
        """The portal's login for another address of this API server, such as a proxy's."""
        return write_kubeconfig(path, self.entry | {"server": url}, self._portal_token)

    def settings(self) -> dict[str, str]:
        settings = {"PORTAL_KUBECONFIG": str(self.portal_kubeconfig), "PORTAL_CLUSTER_URL": self.url}
        if authority := self.entry.get("certificate-authority-data"):
            ca_file = write_private(self.folder / "ca.crt", base64.b64decode(authority).decode())
            settings["PORTAL_CLUSTER_CA_FILE"] = str(ca_file)
        return settings

    def kubectl(
        self, *args: str | Path, input: str | None = None, token: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Run kubectl as the cluster's admin, or as the owner of `token`."""
        command: list[str | Path] = [self.kubectl_path, f"--kubeconfig={self.admin_kubeconfig}"]
        command += [f"--cache-dir={self.folder / 'kubectl-cache'}", *([f"--token={token}"] if token else []), *args]
        try:
            done = subprocess.run(command, input=input or "", capture_output=True, text=True, timeout=120)
        except subprocess.TimeoutExpired:
            raise StackError(f"The cluster of {self.admin_kubeconfig} did not answer `kubectl {args[0]}`.") from None
        if check and done.returncode:
            raise StackError(f"`kubectl {args[0]}` failed with {self.admin_kubeconfig}:\n{done.stderr.strip()}")
        return done

    def _wait_established(self, crds: list[str]) -> None:
        # `kubectl wait` gives up on a CRD so new that its conditions are still null, hence the further tries.
        for last in (False, False, True) if crds else ():
            if not self.kubectl("wait", "--for=condition=Established", "crd", *crds, check=last).returncode:
                return
