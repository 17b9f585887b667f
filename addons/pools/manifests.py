"""Pure builders for a pool's network policy, and for each server's GameServer, pod and Service."""

import copy
import json

from django.conf import settings

from addons.pools import key_delivery, kinds, pod_template
from addons.pools.pod_template import Port
from addons.pools.specs import PoolSpec
from core import names
from core.kube import metadata
from core.kube.client import STOP_SECONDS
from core.kube.kinds import NETWORK_POLICY, POD, Kind, Object, annotations_of, labels_of, name_of, namespace_of, uid_of
from core.kube.manifests import gateway_peers
from core.kube.metadata import COURSE

PASSWORD = "SERVER_PASSWORD"  # a variable with a random value of each server's own


def _child(kind: Kind, name: str, owner: Object, labels: Object, **body: Object) -> Object:
    """The cluster deletes it with its owner."""
    item = kind.new(name, namespace_of(owner), labels=labels, **body)
    parent = kinds.BUILD if kind in (kinds.SERVER, NETWORK_POLICY) else kinds.SERVER
    reference = {"apiVersion": parent.api_version, "kind": parent.name, "name": name_of(owner), "uid": uid_of(owner)}
    item["metadata"]["ownerReferences"] = [{**reference, "controller": True}]
    return item


def server(build: Object, plan: PoolSpec, name: str) -> Object:
    labels = {kinds.POOL: name_of(build), kinds.BUILD_NAME: name_of(build), kinds.BUILD_ID: plan.fields["buildID"]}
    copied = ("template", "titleID", "buildID", "portsToExpose", "buildMetadata")
    spec = {field: plan.fields[field] for field in copied if plan.fields[field] is not None}
    annotations = {kinds.REVISION: plan.revision, kinds.SSH_USER: plan.ssh_user}
    return _child(kinds.SERVER, name, build, labels, annotations=annotations, spec=spec)


def _labels(server: Object) -> dict[str, str]:
    pool = labels_of(server)[kinds.POOL]
    return {
        kinds.POOL: pool,
        kinds.BUILD_NAME: pool,
        kinds.BUILD_ID: server["spec"]["buildID"],
        kinds.OWNING_SERVER: name_of(server),
        kinds.OWNING_OPERATOR: metadata.MANAGER,
    }


def ports_of(server: Object) -> list[Port]:
    """Of a server whose template has passed `template.clean`."""
    return pod_template.exposed_ports(server["spec"]["template"], server["spec"]["portsToExpose"])


def ssh_user(server: Object) -> str:
    return annotations_of(server).get(kinds.SSH_USER, "root")


def pod(server: Object, password: str, course: str = "") -> Object:
    source = copy.deepcopy(pod_template.clean(server["spec"]["template"]))
    listeners = {port.container for port in ports_of(server) if key_delivery.speaks(port.name, "ssh")}
    metadata, spec = source.get("metadata") or {}, source["spec"]
    variables = {
        "PF_GAMESERVER_NAME": name_of(server),
        "PF_GAMESERVER_NAMESPACE": namespace_of(server),
        "PF_BUILD_ID": server["spec"]["buildID"],
        "PF_TITLE_ID": server["spec"]["titleID"],
        PASSWORD: password,
    }
    for container in (*spec["containers"], *(spec.get("initContainers") or ())):
        container["resources"] = pod_template.resources(container)  # exactly what the budget counts
    for container in spec["containers"]:
        # First, so that the template's own variables and arguments can refer to them.
        ours = [{"name": name, "value": value} for name, value in variables.items()]
        container["env"] = [*ours, *(container.get("env") or ())]
        container["volumeMounts"] = [*(container.get("volumeMounts") or ()), key_delivery.mount()]
        if container["name"] in listeners:
            lifecycle = container.get("lifecycle") or {}
            own = lifecycle["postStart"]["exec"]["command"] if lifecycle.get("postStart") else []
            container["lifecycle"] = {**lifecycle, "postStart": key_delivery.hook(ssh_user(server), own)}
    spec |= {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,  # or each server would be told of all the others
        "terminationGracePeriodSeconds": min(spec.get("terminationGracePeriodSeconds") or 5, STOP_SECONDS),
        "volumes": [*(spec.get("volumes") or ()), key_delivery.volume()],
    }
    facts = {entry["key"]: entry["value"] for entry in server["spec"].get("buildMetadata") or ()}
    annotations = {
        **(metadata.get("annotations") or {}),
        kinds.SAFE_TO_EVICT: "true",
        kinds.METADATA: json.dumps(facts),
    }
    labels = {**(metadata.get("labels") or {}), **_labels(server), **({COURSE: names.fit(course)} if course else {})}
    return _child(POD, name_of(server), server, labels, annotations=annotations, spec=spec)


def password_of(server: Object, pod: Object) -> str:
    """Empty unless the template makes use of it."""
    if PASSWORD not in json.dumps(server["spec"]["template"]):
        return ""
    variables = pod["spec"]["containers"][0].get("env") or ()
    return next((item.get("value", "") for item in variables if item["name"] == PASSWORD), "")


def service(server: Object) -> Object:
    """It is made ahead of the claim, but leads nowhere until then: nobody can tamper with a warm server."""
    ports = [
        {"name": port.name, "port": port.number, "targetPort": port.number, "protocol": port.protocol}
        for port in ports_of(server)
    ]
    spec: Object = {
        "type": settings.PORTAL_POOL_EXPOSURE,
        "selector": {kinds.OWNING_SERVER: name_of(server), kinds.CLAIMED: "true"},
        "ports": ports,
    }
    if spec["type"] == "NodePort" and not settings.PORTAL_POOL_HOST:
        spec["externalTrafficPolicy"] = "Local"  # the address is the pod's own node, and the policy sees who calls
    return _child(kinds.SERVICE, name_of(server), server, _labels(server), spec=spec)


def policy(build: Object, ports: list[Port]) -> Object:
    """Opens the exposed ports of claimed servers. Without ports it has no rule, since an empty one admits all."""
    sources, gateway = [{"ipBlock": {"cidr": cidr}} for cidr in settings.PORTAL_POOL_SOURCES], gateway_peers()
    web = {
        (p.number, p.protocol) for p in ports if gateway and p.protocol == "TCP" and key_delivery.speaks(p.name, "http")
    }
    rules = [
        {"ports": [{"port": number, "protocol": kind} for number, kind in sorted(opened)]}
        | ({"from": peers} if peers else {})
        for opened, peers in (({(p.number, p.protocol) for p in ports} - web, sources), (web, gateway))
        if opened
    ]
    spec = {
        "podSelector": {"matchLabels": {kinds.POOL: name_of(build), kinds.CLAIMED: "true"}},
        "policyTypes": ["Ingress"],
        **({"ingress": rules} if rules else {}),
    }
    return _child(NETWORK_POLICY, f"pool-{name_of(build)}", build, {kinds.POOL: name_of(build)}, spec=spec)
