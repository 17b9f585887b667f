"""What a pod template may hold, and how large its pod is.

Pod Security has the last word on each pod. These checks tell the teacher at once, hold at any Pod Security level, and
cover what it leaves open. A template can come from `kubectl` unchecked, so nothing here trusts its shape.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from addons.pools import kinds
from core import quantity
from core.errors import Refused
from core.kube import metadata, pods
from core.kube.kinds import Object
from core.private_keys import holds_private_key
from core.quota import Quota
from core.text import clean_text, printable

MAX_BYTES = 64 * 1024
MAX_PORTS = 8
VOLUME = "tenant-portal"  # the one that we add
_SPEC = "template.spec"
_BARRED = (
    *("hostNetwork", "hostPID", "hostIPC", "nodeName", "automountServiceAccountToken"),
    *("priority", "priorityClassName", "ephemeralContainers", "overhead", "resources"),
)
_VOLUMES = ("configMap", "secret", "emptyDir", "persistentVolumeClaim", "ephemeral", "downwardAPI", "projected")
_BASELINE_CAPABILITIES = (
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
)
_RESERVED = (metadata.OURS, f"{kinds.GROUP}/", metadata.MANAGED_BY, kinds.BUILD_ID, kinds.BUILD_NAME)


@dataclass(frozen=True)
class Port:
    name: str
    number: int
    protocol: str
    container: str


def _part(item: Object, key: str, path: str) -> Object:
    value = item.get(key)
    if value is not None and not isinstance(value, dict):
        raise Refused(f"{path}.{key}", _("This must be a mapping."))
    return value or {}


def _list(item: Object, key: str, path: str) -> list[Any]:
    value = item.get(key)
    if value is not None and not isinstance(value, list):
        raise Refused(f"{path}.{key}", _("This must be a list."))
    return value or []


def _each(item: Object, key: str, path: str) -> Iterator[tuple[str, Object]]:
    for index, entry in enumerate(_list(item, key, path)):
        if not isinstance(entry, dict):
            raise Refused(f"{path}.{key}[{index}]", _("This must be a mapping."))
        yield f"{path}.{key}[{index}]", entry


def _bar(path: str) -> Refused:
    return Refused(path, _("A pool's servers may not have this. Remove it."))


def clean(template: object) -> Object:
    if not isinstance(template, dict):
        raise Refused("template", _("This must be a pod template, with `spec.containers`."))
    text = json.dumps(template)
    if len(text) > MAX_BYTES:
        raise Refused("template", _("A template can have 64 KiB at most. Put files into a ConfigMap."))
    if "\\u0000" in text.replace("\\\\", ""):
        raise Refused("template", _("This contains a NUL, which is not text."))
    if holds_private_key(text):
        raise Refused("template", _("This holds a private key. Put it into a Secret, and replace it to be safe."))
    for part in ("labels", "annotations"):
        for key, value in _part(_part(template, "metadata", "template"), part, "template.metadata").items():
            if key.startswith(_RESERVED):
                raise Refused(f"template.metadata.{part}", _("`%s` is the portal's to set.") % printable(key))
            if not isinstance(value, str):
                raise Refused(f"template.metadata.{part}", _("Put the value of `%s` in quotes.") % printable(key))
    if settings.PORTAL_CROWNLABS and re.search(r'"(secret|secretRef|secretKeyRef)":', text):
        raise Refused("template", _("Managers cannot read Secrets here, so a server may not use one either."))
    spec = _part(template, "spec", "template")
    _check_pod(spec)
    for group in ("initContainers", "containers"):
        for path, container in _each(spec, group, _SPEC):
            _check_container(path, container)
    return template


def _check_pod(spec: Object) -> None:
    if not _list(spec, "containers", _SPEC):
        raise Refused(f"{_SPEC}.containers", _("A server needs at least one container."))
    for field in _BARRED:
        if spec.get(field):
            raise _bar(f"{_SPEC}.{field}")
    for field in ("serviceAccountName", "serviceAccount"):
        if spec.get(field) not in (None, "", "default"):
            raise _bar(f"{_SPEC}.{field}")
    if type(spec.get("terminationGracePeriodSeconds") or 0) is not int:
        raise Refused(f"{_SPEC}.terminationGracePeriodSeconds", _("This must be a whole number."))
    for path, volume in _each(spec, "volumes", _SPEC):
        if volume.get("name") == VOLUME:
            raise Refused(f"{path}.name", _("`%s` is the portal's to set.") % VOLUME)
        for source in volume.keys() - {"name", *_VOLUMES}:
            raise _bar(f"{path}.{printable(source, 60)}")
        for inner, projection in _each(_part(volume, "projected", path), "sources", f"{path}.projected"):
            for source in projection.keys() - {"configMap", "secret", "downwardAPI"}:
                raise _bar(f"{inner}.{printable(source, 60)}")


def _check_container(path: str, container: Object) -> None:
    for field in ("name", "image"):
        text = container.get(field) or ""
        if clean_text(f"{path}.{field}", text, limit=500).split() != [text]:
            raise Refused(f"{path}.{field}", _("This cannot contain spaces."))
    security, inside = _part(container, "securityContext", path), f"{path}.securityContext"
    if security.get("privileged"):
        raise _bar(f"{inside}.privileged")
    for capability in _list(_part(security, "capabilities", inside), "add", f"{inside}.capabilities"):
        if capability not in _BASELINE_CAPABILITIES:
            raise Refused(
                f"{inside}.capabilities.add", _("A pool's servers may not have `%s`.") % printable(capability)
            )
    for inner, port in _each(container, "ports", path):
        if port.get("hostPort"):
            raise Refused(f"{inner}.hostPort", _("Remove this. The portal exposes ports through a Service."))
        if type(port.get("containerPort")) is not int or not 0 < port["containerPort"] < 2**16:
            raise Refused(f"{inner}.containerPort", _("A port is a whole number from 1 to 65535."))
        if not isinstance(port.get("name", ""), str) or port.get("protocol", "TCP") not in ("TCP", "UDP", "SCTP"):
            raise Refused(inner, _("A port's name is text, and its protocol `TCP`, `UDP` or `SCTP`."))
    for field in ("env", "volumeMounts"):
        list(_each(container, field, path))
    hook = _part(_part(container, "lifecycle", path), "postStart", f"{path}.lifecycle")
    if hook and not _list(_part(hook, "exec", f"{path}.lifecycle.postStart"), "command", f"{path}.lifecycle.postStart"):
        raise Refused(f"{path}.lifecycle.postStart", _("Only an `exec` hook can be used here."))
    for side in ("limits", "requests"):
        for resource, amount in _part(_part(container, "resources", path), side, f"{path}.resources").items():
            _check_amount(f"{path}.resources.{side}.{printable(resource, 60)}", amount)
            if side == "limits" and resource in settings.PORTAL_CONTAINER_LIMIT and not quantity.parse(amount):
                message = _("A limit of 0 means no limit, which no budget can hold. Give an amount.")
                raise Refused(f"{path}.resources.limits.{resource}", message)


def _check_amount(path: str, amount: Any) -> None:
    try:
        if quantity.parse(amount) < 0:
            raise ValueError
    except ValueError:
        text = printable(amount, 60)
        hint = quantity.suggest(text)
        advice = _("Did you mean `%s`?") % hint if hint else _("Write CPU as `2` or `500m`, and memory as `4Gi`.")
        message = _("`%s` is not a quantity.") % text
        raise Refused(path, f"{message} {advice}") from None


def declared_ports(template: Object) -> list[Port]:
    return [
        Port(port.get("name", ""), port["containerPort"], port.get("protocol", "TCP"), container["name"])
        for container in template["spec"]["containers"]
        for port in container.get("ports") or ()
    ]


def exposed_ports(template: Object, numbers: list[int]) -> list[Port]:
    """Of a clean template. One number can stand for a TCP port and a UDP port."""
    declared = declared_ports(template)
    for number in numbers:
        if all(port.number != number for port in declared):
            raise Refused("portsToExpose", _("No container has the port `%d`.") % number)
    exposed = [port for number in dict.fromkeys(numbers) for port in declared if port.number == number]
    for port in exposed:
        if not port.name:
            message = _("Give the container port `%d` a name, such as `ssh` or `http`.")
            raise Refused("portsToExpose", message % port.number)
    if len(exposed) > MAX_PORTS:
        raise Refused("portsToExpose", _("A server can expose %d ports at most.") % MAX_PORTS)
    if len({port.name for port in exposed}) < len(exposed):
        raise Refused("portsToExpose", _("Each exposed port needs a name of its own."))
    return exposed


def size(template: Object, side: str = "limits") -> Quota:
    """What one pod of a clean template counts for."""
    spec = {
        kind: [{**one, "resources": resources(one)} for one in template["spec"].get(kind) or []]
        for kind in ("containers", "initContainers")
    }
    return Quota(pods.amount({"spec": spec}, "cpu", side), pods.amount({"spec": spec}, "memory", side), 1)


def resources(container: Object) -> Object:
    """With the defaults that a LimitRange would fill in, except that a default limit rises to a larger request."""
    given = container.get("resources") or {}
    limits, requests = given.get("limits") or {}, given.get("requests") or {}
    defaults = {
        name: max(amount, requests.get(name, 0), key=quantity.parse)
        for name, amount in settings.PORTAL_CONTAINER_LIMIT.items()
    }
    return {**given, "limits": defaults | limits, "requests": settings.PORTAL_CONTAINER_REQUEST | limits | requests}
