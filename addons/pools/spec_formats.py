"""The two ways in which a teacher writes a pool down, as the services' fields: a few simple values, or YAML."""

import copy
import json
import re
import shlex
from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _

from addons.pools import kinds, pod_template, specs
from addons.pools.manifests import PASSWORD
from addons.pools.models import Pool
from core.errors import Refused
from core.kube import documents
from core.kube.kinds import Object
from core.quota import clean_quota
from core.text import clean_text, printable

SIMPLE = ("image", "ports", "command", "passwordVariable", "cpu", "memory")
_USUAL = {22: "ssh", 2222: "ssh", 443: "https", 8443: "https"} | dict.fromkeys((80, 3000, 8000, 8080, 8888), "http")
_REFERENCE = f"$({PASSWORD})"


def _ports(text: str) -> list[Object]:
    """From `ssh:22, 8888, dns:53/udp`. A usual number needs no name."""
    ports: list[Object] = []
    for word in filter(None, re.split(r"[,;\s]+", re.sub(r"\s*([:/])\s*", r"\1", text.lower()))):
        match = re.fullmatch(r"(?:([a-z](?:-?[a-z0-9])*):)?([0-9]{1,5})(?:/(tcp|udp|sctp))?", word)
        if not match or not 0 < int(match[2]) < 2**16 or len(match[1] or "") > 15:
            message = _("`%s` is not a port. Write a number up to 65535, or a short name and a number, as in `ssh:22`.")
            raise Refused("ports", message % printable(word, 40))
        number, protocol = int(match[2]), (match[3] or "tcp").upper()
        if any((port["containerPort"], port["protocol"]) == (number, protocol) for port in ports):
            raise Refused("ports", _("The port `%d` is given twice.") % number)
        usual = _USUAL.get(number, "") if protocol == "TCP" else ""
        name = match[1] or usual
        if not name or any(port["name"] == name for port in ports):
            name = f"{(name or protocol.lower())[:9].rstrip('-')}-{number}"
        ports.append({"name": name, "containerPort": number, "protocol": protocol})
    return ports


def simple_values(fields: Mapping[str, Any]) -> dict[str, str]:
    """Those of the template's first container."""
    if "template" not in fields:
        return {}
    container = fields["template"]["spec"]["containers"][0]
    exposed = [
        port for port in container.get("ports") or () if port["containerPort"] in fields.get("portsToExpose", ())
    ]
    limits = (container.get("resources") or {}).get("limits") or {}
    words = [container.get(part) for part in ("command", "args")] if container.get("command") else []
    return {
        "image": container["image"],
        "ports": ", ".join(
            f"{port.get('name', '')}:{port['containerPort']}/{port.get('protocol', 'TCP').lower()}".lstrip(
                ":"
            ).removesuffix("/tcp")
            for port in exposed
        ),
        "command": shlex.join(str(word) for part in words if isinstance(part, list) for word in part),
        "passwordVariable": next((str(one.get("name")) for one in container.get("env") or () if _is_password(one)), ""),
        "cpu": str(limits.get("cpu", "")),
        "memory": str(limits.get("memory", "")),
    }


def _is_password(variable: Object) -> bool:
    return variable.get("value") == _REFERENCE


def apply(fields: Mapping[str, Any], changes: Mapping[str, str]) -> dict[str, Any]:
    """`template` and `portsToExpose` after these simple values have changed. The rest of the template stays."""
    pod = copy.deepcopy(fields.get("template")) or {"spec": {"containers": [{"name": "server"}]}}
    container, exposed = pod["spec"]["containers"][0], list(fields.get("portsToExpose", ()))
    if "image" in changes:
        container["image"] = changes["image"]
    if "ports" in changes:
        exposed = _set_ports(container, exposed, _ports(changes["ports"]))
    if "command" in changes:
        try:
            words = shlex.split(clean_text("command", changes["command"], limit=2000, required=False))
        except ValueError:
            raise Refused("command", _("A quotation mark is not closed.")) from None
        container.pop("args", None)
        container["command"] = words
    if "passwordVariable" in changes:
        name = changes["passwordVariable"]
        if not re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)?", name):
            raise Refused("passwordVariable", _("This is the name of a variable, such as `JUPYTER_TOKEN`."))
        kept = [one for one in container.get("env") or () if not _is_password(one) and one.get("name") != name]
        container["env"] = [*kept, *([{"name": name, "value": _REFERENCE}] if name and name != PASSWORD else [])]
    for resource in changes.keys() & {"cpu", "memory"}:
        amount = clean_quota({"cpu": 1, "memory": "1Gi", "instances": 1, resource: changes[resource]}, min_instances=1)
        resources = container["resources"] = container.get("resources") or {}
        resources["limits"] = {**(resources.get("limits") or {}), resource: dict(amount)[resource]}
        (resources.get("requests") or {}).pop(resource, None)  # it then equals the limit, and cannot exceed it
        if not getattr(pod_template.size(pod), resource):
            raise Refused(resource, _("A server needs more than nothing."))
    for part in [part for part, value in container.items() if value == []]:
        del container[part]
    return {"template": pod, "portsToExpose": exposed}


def _set_ports(container: Object, exposed: list[int], ports: list[Object]) -> list[int]:
    """Also keeps a readiness check on the first TCP port, unless the template has a check of another kind."""
    old, numbers = container.get("ports") or [], [port["containerPort"] for port in ports]
    inner = [port for port in old if port["containerPort"] not in (*exposed, *numbers)]
    container["ports"] = [*ports, *inner]
    probe = container.get("readinessProbe")
    if not isinstance(probe, dict) or "tcpSocket" in probe:
        container.pop("readinessProbe", None)
        if first := next((port for port in ports if port["protocol"] == "TCP"), None):
            container["readinessProbe"] = {"tcpSocket": {"port": first["containerPort"]}, "periodSeconds": 2}
    elsewhere = [number for number in exposed if all(port["containerPort"] != number for port in old)]
    return list(dict.fromkeys([*numbers, *elsewhere]))


def to_yaml(pool: Pool) -> str:
    present, ours = pool.cr.get("metadata", {}).get("annotations") or {}, [key for key, *_ in specs.ANNOTATED.values()]
    annotations = {key: present[key] for key in ours if key in present}
    build = kinds.BUILD.new(pool.name, pool.namespace, annotations=annotations, spec=pool.spec)
    return documents.dump([build]).removeprefix("---\n")


def _build(text: str) -> Object:
    found = documents.read_typed(text)
    build = json.loads(json.dumps(found[0])) if len(found) == 1 else None
    if not isinstance(build, dict) or (build.get("apiVersion"), build.get("kind")) != (
        kinds.BUILD.api_version,
        kinds.BUILD.name,
    ):
        raise Refused("", _("Paste exactly one `GameServerBuild` of `%s`.") % kinds.BUILD.api_version)
    for part in ("metadata", "spec"):
        if not isinstance(build.get(part), dict):
            raise Refused(part, _("This must be a mapping."))
    annotations = build["metadata"].get("annotations") or {}
    if not isinstance(annotations, dict):
        raise Refused("metadata.annotations", _("This must be a mapping."))
    build["metadata"]["annotations"] = {
        key: value if isinstance(value, str) else json.dumps(value) for key, value in annotations.items()
    }
    return build


def differing(one: str, other: str) -> set[str]:
    """The fields in which two GameServerBuilds differ. Their values need not be valid."""

    def written(build: Object) -> Object:
        annotations = build["metadata"]["annotations"]
        return {name: annotations.get(key) for name, (key, *_rest) in specs.ANNOTATED.items()} | build["spec"]

    first, second = written(_build(one)), written(_build(other))
    return {name for name in first | second if first.get(name) != second.get(name)}


def from_yaml(text: str) -> tuple[Any, dict[str, Any]]:
    """The name and fields of a GameServerBuild. Its namespace is ignored, so that it can come from another course."""
    build = _build(text)
    optional = {
        name: specs.value_in(build, name) for name in (*specs.ANNOTATED, "crashesToMarkUnhealthy", "buildMetadata")
    }
    return build["metadata"].get("name"), optional | build["spec"]
