"""A real Kubernetes control plane: etcd, the API server and the controller manager."""

import base64
import json
from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.serialization import PublicFormat

from portal.install import realm
from portal.local import tls, tools
from portal.local.cluster import PORTAL_USER, KubectlCluster, write_kubeconfig
from portal.local.process import Process
from portal.local.state import HOST, StackFolder, write_private

# etcd has no password, so it listens on sockets in a folder that only we can enter. It wants them named like
# host:port, and finds them in its working directory.
ETCD_CLIENTS = "unix://etcd-clients:0"
ETCD_PEERS = "unix://etcd-peers:0"

SERVICE_NETWORK = "10.96.0.0/16"
# What pods call the API server.
IN_CLUSTER_NAMES = (
    x509.IPAddress(ip_network(SERVICE_NETWORK)[1]),
    *(x509.DNSName(f"kubernetes{rest}") for rest in ("", ".default", ".default.svc", ".default.svc.cluster.local")),
)

MUTATING_POLICY = "v1beta1"  # the version of MutatingAdmissionPolicy that this API server serves

PORTAL_WRITES = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {
            "level": "Metadata",
            "users": [PORTAL_USER],
            "verbs": ["create", "update", "patch", "delete", "deletecollection"],
        }
    ],
}


@dataclass(frozen=True)
class Issuer:
    """An OIDC provider whose tokens the API server accepts."""

    url: str
    ca_file: Path


class ControlPlane(KubectlCluster):
    def __init__(self, state: StackFolder, issuer: Issuer | None = None) -> None:
        super().__init__(state, state.folder("cluster") / "admin.kubeconfig")
        self.issuer = issuer
        self.audit_log = state.folder("logs") / "portal-writes.jsonl"
        self.controller_kubeconfig = self.folder / "controller.kubeconfig"
        self.certificate = tls.issue(state, "apiserver", also_for=IN_CLUSTER_NAMES)
        self.entry = {
            "server": f"https://{HOST}:{state.port('apiserver')}",
            "certificate-authority-data": base64.b64encode(self.certificate.ca_file.read_bytes()).decode(),
        }
        self.admin_token = state.secret("cluster-admin")
        self.session = tls.loopback_session(self.certificate.ca_file)
        self.session.headers["Authorization"] = f"Bearer {self.admin_token}"
        self._write_configuration()
        for address in (ETCD_CLIENTS, ETCD_PEERS):  # a killed etcd leaves them, and the next would not start
            (self.folder / address.removeprefix("unix://")).unlink(missing_ok=True)
        self._add("etcd", "etcd", self._etcd_flags())
        apiserver = self._add("apiserver", "kube-apiserver", self._apiserver_flags())
        apiserver.is_ready = lambda: self.session.get(f"{self.url}/readyz", timeout=5).ok
        apiserver.stop_seconds = 3  # it would wait a minute for open watches, and holds no data
        self._add("controller-manager", "kube-controller-manager", self._controller_flags())

    def start(self, manifests: list[dict[str, Any]]) -> None:
        self.processes["etcd"].start()
        try:
            self.processes["apiserver"].start()
        finally:
            self.processes["etcd"].check()
        super().start(manifests)
        # After the CRDs, which it would otherwise take half a minute to discover.
        self.processes["controller-manager"].start()

    def settings(self) -> dict[str, str]:
        settings = super().settings()
        if self.issuer:
            settings["PORTAL_CLUSTER_OIDC_ISSUER"] = self.issuer.url
            settings["PORTAL_CLUSTER_OIDC_CA_FILE"] = str(self.issuer.ca_file)
        return settings

    def _add(self, name: str, program: str, flags: list[str]) -> Process:
        command = [str(tools.KUBERNETES.program(program)), *flags]
        # etcd 3.4 starts on Arm only when told to.
        env = {"ETCD_UNSUPPORTED_ARCH": "arm64"} if name == "etcd" else {}
        env["GOGC"] = "300"  # some more memory for much less processor time
        return self.add(Process(name, command, self.folder, self.state.log(name), env=env))

    def _write_configuration(self) -> None:
        controller_token = self.state.secret("controller-manager")
        write_kubeconfig(self.admin_kubeconfig, self.entry, self.admin_token)
        write_kubeconfig(self.controller_kubeconfig, self.entry, controller_token)
        signing_key = tls.private_key(self.folder / "accounts.key").public_key()
        files = {
            "tokens.csv": f"{self.admin_token},system:admin,1,system:masters\n"
            f"{controller_token},system:kube-controller-manager,2,system:masters\n",
            "accounts.pub": signing_key.public_bytes(tls.PEM, PublicFormat.SubjectPublicKeyInfo).decode(),
            "audit.json": json.dumps(PORTAL_WRITES),
            "authentication.json": json.dumps(_authentication(self.issuer)),
        }
        for name, text in files.items():
            write_private(self.folder / name, text)

    def _etcd_flags(self) -> list[str]:
        return [
            "--data-dir=etcd",
            "--logger=zap",
            "--enable-grpc-gateway=false",
            f"--listen-client-urls={ETCD_CLIENTS}",
            f"--advertise-client-urls={ETCD_CLIENTS}",
            f"--listen-peer-urls={ETCD_PEERS}",
            f"--initial-advertise-peer-urls={ETCD_PEERS}",
            f"--initial-cluster=default={ETCD_PEERS}",
        ]

    def _apiserver_flags(self) -> list[str]:
        kubelet_client = tls.issue(self.state, "kubelet-client", client=True)
        return [
            f"--etcd-servers={ETCD_CLIENTS}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={self.state.port('apiserver')}",
            f"--tls-cert-file={self.certificate.file}",
            f"--tls-private-key-file={self.certificate.key_file}",
            f"--kubelet-client-certificate={kubelet_client.file}",
            f"--kubelet-client-key={kubelet_client.key_file}",
            f"--kubelet-certificate-authority={kubelet_client.ca_file}",
            "--kubelet-preferred-address-types=ExternalIP",
            "--endpoint-reconciler-type=none",
            f"--service-cluster-ip-range={SERVICE_NETWORK}",
            "--token-auth-file=tokens.csv",
            "--authentication-config=authentication.json",
            "--authorization-mode=RBAC",
            "--allow-privileged",  # as on a real cluster, so that it is Pod Security that refuses such a pod
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=accounts.pub",
            "--service-account-signing-key-file=accounts.key",
            "--audit-policy-file=audit.json",
            f"--audit-log-path={self.audit_log}",
            "--audit-log-maxbackup=1",
            "--profiling=false",
            "--feature-gates=SizeBasedListCostEstimate=false",  # needs a newer etcd, and fills the log without one
            "--feature-gates=MutatingAdmissionPolicy=true",
            f"--runtime-config=admissionregistration.k8s.io/{MUTATING_POLICY}=true",
        ]

    def _controller_flags(self) -> list[str]:
        return [
            "--kubeconfig=controller.kubeconfig",
            "--leader-elect=false",
            "--secure-port=0",
            "--service-account-private-key-file=accounts.key",
            f"--root-ca-file={self.certificate.ca_file}",
            "--flex-volume-plugin-dir=volume-plugins",
            # At the defaults it falls behind a class-sized import.
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]


def _authentication(issuer: Issuer | None) -> dict[str, Any]:
    return realm.authentication([realm.trusted_issuer(issuer.url, issuer.ca_file.read_text())] if issuer else [])
