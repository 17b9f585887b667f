"""What makes the node a whole cluster: DNS, a way to the API server, volumes and an ingress proxy.

Their programs run beside the kubelet and not in pods, so they need no image.
"""

import json
from typing import Any

from portal.local.node.configuration import ADDRESS, DOMAIN, FOLDER
from portal.local.node.image import IMAGE

STORAGE_CLASS = "local-path"
INGRESS_CLASS = "traefik"

COREFILE = f"""\
. {{
    bind {ADDRESS}
    errors
    kubernetes {DOMAIN} in-addr.arpa {{
        kubeconfig {FOLDER}/kubeconfig local
    }}
}}
"""


def files(ingress_ports: dict[str, int]) -> dict[str, str]:
    entry_points: dict[str, Any] = {scheme: {"address": f":{port}"} for scheme, port in ingress_ports.items()}
    entry_points["https"]["http"] = {"tls": {}}
    traefik = {
        "global": {"checkNewVersion": False, "sendAnonymousUsage": False},
        "log": {"level": "INFO", "noColor": True},
        "entryPoints": entry_points,
        "providers": {"kubernetesIngress": {"ingressEndpoint": {"hostname": "localhost"}}},
    }
    return {"Corefile": COREFILE, "traefik.yaml": json.dumps(traefik)}


def objects(api_port: int) -> list[dict[str, Any]]:
    return [_api_endpoints(api_port), _storage_class(), _provisioner_settings(), _ingress_class()]


def _api_endpoints(port: int) -> dict[str, Any]:
    """The API server cannot publish its own address, which is the host's loopback. This is the relay's."""
    labels = {"kubernetes.io/service-name": "kubernetes"}
    return {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": "kubernetes", "namespace": "default", "labels": labels},
        "addressType": "IPv4",
        "endpoints": [{"addresses": [ADDRESS], "conditions": {"ready": True}}],
        "ports": [{"name": "https", "port": port, "protocol": "TCP"}],
    }


def _storage_class() -> dict[str, Any]:
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": STORAGE_CLASS, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": "rancher.io/local-path",
        "volumeBindingMode": "Immediate",
    }


def _provisioner_settings() -> dict[str, Any]:
    container = {"name": "helper", "image": IMAGE, "securityContext": {"runAsUser": 0}}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "local-path-config", "namespace": "kube-system"},
        "data": {
            # With one node every folder is shared, so a claim may have any access mode.
            "config.json": json.dumps({"sharedFileSystemPath": f"{FOLDER}/volumes"}),
            "helperPod.yaml": json.dumps({"metadata": {"name": "helper"}, "spec": {"containers": [container]}}),
            "setup": 'mkdir -m 0777 -p "$VOL_DIR"',
            "teardown": 'rm -rf "$VOL_DIR"',
        },
    }


def _ingress_class() -> dict[str, Any]:
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "IngressClass",
        "metadata": {"name": INGRESS_CLASS, "annotations": {"ingressclass.kubernetes.io/is-default-class": "true"}},
        "spec": {"controller": "traefik.io/ingress-controller"},
    }
