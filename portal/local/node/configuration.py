"""The files that the node's daemons read, and the Node that they serve. Paths are as the node sees them."""

import json
from pathlib import Path
from typing import Any

from portal.local.node.image import SANDBOX_IMAGE
from portal.local.state import HOST

NAME = "local"
# These exist only inside the node's network namespace, so they clash with none of the host's.
ADDRESS = "10.200.0.1"
POD_NETWORK = "10.244.0.0/22"
FOLDER = "/run/node"
DOMAIN = "cluster.local"


def node() -> dict[str, Any]:
    addresses = {"ExternalIP": HOST, "InternalIP": ADDRESS, "Hostname": NAME}
    return {
        "metadata": {"name": NAME},
        "status": {"addresses": [{"type": kind, "address": address} for kind, address in addresses.items()]},
    }


def files(plugins: Path, kubelet_port: int) -> dict[str, str]:
    return {
        "containerd.toml": _containerd(plugins),
        "network/pods.conflist": json.dumps(_network()),
        "kubelet.json": json.dumps(_kubelet(kubelet_port)),
        "kube-proxy.json": json.dumps(_proxy()),
    }


def _containerd(plugins: Path) -> str:
    return f"""\
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{SANDBOX_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true  # it would load a profile into the host's kernel

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = {json.dumps(str(plugins))}
conf_dir = "{FOLDER}/network"
"""


def _network() -> dict[str, Any]:
    # Routed, since Services on a bridge work only with a kernel module that changes the host's own bridges.
    addresses = {"type": "host-local", "subnet": POD_NETWORK, "routes": [{"dst": "0.0.0.0/0"}]}
    return {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]}


def _kubelet(port: int) -> dict[str, Any]:
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "address": ADDRESS,
        "port": port,
        "healthzPort": 0,
        "tlsCertFile": f"{FOLDER}/kubelet.crt",
        "tlsPrivateKeyFile": f"{FOLDER}/kubelet.key",
        # Only the API server has a client certificate from this authority.
        "authentication": {
            "anonymous": {"enabled": False},
            "webhook": {"enabled": False},
            "x509": {"clientCAFile": f"{FOLDER}/ca.crt"},
        },
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupDriver": "cgroupfs",
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "oomScoreAdj": 0,
        "resolvConf": "",
        "clusterDNS": [ADDRESS],
        "clusterDomain": DOMAIN,
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        "imageGCHighThresholdPercent": 100,  # a removed image could not be pulled again
    }


def _proxy() -> dict[str, Any]:
    return {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": f"{FOLDER}/kubeconfig"},
        "hostnameOverride": NAME,
        "mode": "iptables",
        "clusterCIDR": POD_NETWORK,
        "healthzBindAddress": HOST,
        "iptables": {"localhostNodePorts": False},
        "oomScoreAdj": 0,
        # Zeros leave connection tracking alone: the size of its table is the host's.
        "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
    }
