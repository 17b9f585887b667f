"""For `doctor`: an object that each admission rule must refuse."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from core.kube import kinds, metadata
from core.kube.client import Client
from core.kube.kinds import Object
from portal.install import default_limits, guards, probe

NAME = "doctor"
_NOTE = "k8s.v1.cni.cncf.io/doctor"
_INGRESS_GRANT = {metadata.INGRESS: ".doctor.invalid", metadata.INGRESS_CLASS: NAME}
_HOST = "trial.doctor.invalid"
_BACKEND = {"service": {"name": NAME, "port": {"number": 80}}}


def plain_pod(container: Mapping[str, Any] = {}, annotations: Object | None = None, **spec: Any) -> Object:
    """It passes every Pod Security level."""
    security = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    containers = [{"name": NAME, "image": "registry.k8s.io/pause:3.10", "securityContext": security, **container}]
    return kinds.POD.new(NAME, annotations=annotations, spec={"containers": containers, **spec})


def defaulted_pod() -> Object:
    """As a LimitRange leaves one that asks for more than the default limit."""
    note = {default_limits.NOTE: f"LimitRanger plugin set: cpu limit for container {NAME}"}
    return plain_pod({"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}}, note)


def _deployment(**spec: Any) -> Object:
    """For what Kubernetes or Pod Security would refuse in a pod before the rule is asked."""
    template = {"metadata": {"labels": {"app": NAME}}, "spec": plain_pod(**spec)["spec"]}
    return kinds.DEPLOYMENT.new(NAME, spec={"selector": {"matchLabels": {"app": NAME}}, "template": template})


def _claim(annotations: Object | None = None, **spec: Any) -> Object:
    usual = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": NAME}
    granted = {metadata.STORAGE_CLASSES: NAME, **(annotations or {})}
    return kinds.CLAIM.new(NAME, annotations=granted, spec=usual | spec)


def _service(annotations: Object | None = None, **spec: Any) -> Object:
    return kinds.SERVICE.new(NAME, annotations=annotations, spec={"ports": [{"port": 80}], **spec})


def _ingress(annotations: Mapping[str, str] = {}, host: str = _HOST, path: str = "/", **spec: Any) -> Object:
    rule = {
        "host": host,
        "http": {"paths": [{"path": path, "pathType": "ImplementationSpecific", "backend": _BACKEND}]},
    }
    usual = {"ingressClassName": NAME, "rules": [rule]}
    return kinds.INGRESS.new(NAME, annotations={**_INGRESS_GRANT, **annotations}, spec=usual | spec)


def _trials() -> Iterator[tuple[str, str, Object]]:
    """The rule, the value that it must refuse, and an object that holds it."""
    device, note = "doctor.invalid/device", {_NOTE: "trial"}
    elsewhere = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {}, "namespaces": [NAME]}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [elsewhere]}}
    yield "resources", device, plain_pod({"resources": {"limits": {device: "1"}}})
    spent = {metadata.RESOURCES: device, metadata.NO_HOURS_FOR: device}
    yield "gpu-hours", device, plain_pod({"resources": {"limits": {device: "1"}}}, spent)
    yield "resource-claims", NAME, plain_pod(resourceClaims=[{"name": NAME, "resourceClaimName": NAME}])
    yield "priority-classes", NAME, _deployment(priorityClassName=NAME)
    yield "nodes", NAME, plain_pod(nodeName=NAME)
    yield "tolerations", "every taint", plain_pod(tolerations=[{"operator": "Exists"}])
    yield "affinity-namespaces", NAME, plain_pod(affinity=affinity)
    yield "schedulers", NAME, plain_pod(schedulerName=NAME)
    yield "runtime-classes", NAME, _deployment(runtimeClassName=NAME)
    yield "volume-types", "fc", _deployment(volumes=[{"name": NAME, "fc": {"wwids": [NAME]}}])
    yield "csi-drivers", NAME, plain_pod(volumes=[{"name": NAME, "csi": {"driver": NAME}}])
    yield "nfs", f"{_HOST}:/", _deployment(volumes=[{"name": NAME, "nfs": {"server": _HOST, "path": "/"}}])
    yield "pod-annotations", _NOTE, plain_pod(annotations=note)
    yield "pod-labels", metadata.POOL, kinds.POD.new(NAME, labels={metadata.POOL: NAME}, spec=plain_pod()["spec"])
    yield "volumes", NAME, _claim(volumeName=NAME)
    yield "claim-fields", "selector", _claim(selector={"matchLabels": {"app": NAME}})
    yield "data-sources", f"Trial.{_HOST}", _claim(dataSourceRef={"apiGroup": _HOST, "kind": "Trial", "name": NAME})
    yield "storage-classes", "trial", _claim(storageClassName="trial")
    yield "attributes-classes", NAME, _claim(volumeAttributesClassName=NAME)
    yield "claim-annotations", _NOTE, _claim(annotations=note)
    yield "service-types", "NodePort", _service(type="NodePort")
    granted = {metadata.RESOURCES: "services.loadbalancers"}
    yield "load-balancer-fields", "loadBalancerClass", _service(granted, type="LoadBalancer", loadBalancerClass=NAME)
    yield "service-annotations", _NOTE, _service(annotations=note)
    yield "external-ips", "", _service(externalIPs=["192.0.2.1"])
    yield "ingresses", "Ingress", _ingress({metadata.INGRESS: ""})
    yield "hosts", "elsewhere.invalid", _ingress(host="elsewhere.invalid")
    yield "ingress-classes", "trial", _ingress(ingressClassName="trial")
    yield "backends", "defaultBackend", _ingress(defaultBackend=_BACKEND)
    yield "paths", "/;", _ingress(path="/;")
    yield "ingress-annotations", _NOTE, _ingress(annotations=note)
    yield "disruption-budgets", "maxUnavailable: 0", kinds.DISRUPTION_BUDGET.new(NAME, spec={"maxUnavailable": 0})


def prove(client: Client) -> dict[str, bool]:
    """Whether each rule holds. Left out: what the site has exempted, and fields that this cluster drops."""
    proven = {}
    for rule, value, item in _trials():
        if any(fnmatchcase(value, pattern) for pattern in guards.exempted(rule)):
            continue
        if refusal := probe.refusal(client, item):
            proven[rule] = ("externalIPs" if rule == "external-ips" else f"(rule: {rule})") in refusal
        elif item["spec"].keys() <= probe.attempt(client, item)["spec"].keys():
            proven[rule] = False
    return proven
