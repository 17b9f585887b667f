"""NodePool (GKE on Azure): its fields, and the rules that its CRD leaves unchecked. Pure."""

import re
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from addons.capacity.crossplane.managed import COMMON, REFERENCE, SELECTOR, Managed, Type
from addons.capacity.crossplane.shapes import MAP, NestedBlock, at
from core import names
from core.errors import Refused
from core.kube.kinds import Kind, name_of
from core.text import printable
from tenants.keys import parsing

MAX_COUNT = 2**31 - 1
MAX_TAGS = 50
KEY = "config[0].sshConfig[0].authorizedKey"
LEAST, MOST = "autoscaling[0].minNodeCount", "autoscaling[0].maxNodeCount"
PODS = "maxPodsConstraint[0].maxPodsPerNode"

_COUNT = range(1, MAX_COUNT + 1)
_INITIAL = {
    "annotations": MAP,
    "autoscaling": NestedBlock({"minNodeCount": _COUNT, "maxNodeCount": _COUNT}),
    "azureAvailabilityZone": str,
    "config": NestedBlock(
        {
            "vmSize": str,
            "rootVolume": NestedBlock({"sizeGib": _COUNT}),
            "sshConfig": NestedBlock({"authorizedKey": str}),
            "proxyConfig": NestedBlock({"resourceGroupId": str, "secretId": str}),
            "tags": MAP,
            "labels": MAP,
        }
    ),
    "management": NestedBlock({"autoRepair": bool}),
    "maxPodsConstraint": NestedBlock({"maxPodsPerNode": _COUNT}),
    "project": str,
    "subnetId": str,
    "version": str,
}
_PLACE = {"location*": str, "cluster": str, "clusterRef": REFERENCE, "clusterSelector": SELECTOR}
_PUBLISHING = {"name*": str, "configRef": REFERENCE, "metadata": {"labels": MAP, "annotations": MAP, "type": str}}

_IMMUTABLE = {
    **dict.fromkeys(("cluster", "location", "project", "subnetId", PODS, "config[0].tags")),
    **dict.fromkeys(("config[0].proxyConfig[0].resourceGroupId", "config[0].proxyConfig[0].secretId")),
    "azureAvailabilityZone": "1",
    "config[0].vmSize": "Standard_DS2_v2",
    "config[0].rootVolume[0].sizeGib": 32,
}
_MAPS = ("annotations", "config[0].labels")
_EDITABLE = (LEAST, MOST, "version", *_MAPS, KEY, "management[0].autoRepair")
_FORMATS = {
    "location": (r"[a-z]+(-[a-z]+)+[0-9]+", "us-west1"),
    "version": (r"[0-9]+\.[0-9]+\.[0-9]+-gke\.[0-9]+", "1.30.4-gke.400"),
    "subnetId": (
        r"(?i)/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft\.Network/virtualNetworks/[^/]+/subnets/[^/]+",
        "/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Network/virtualNetworks/NETWORK/subnets/SUBNET",
    ),
}
_TAG = r"[\w .+\-=:@/]"


def _refuse(path: str, message: str) -> Refused:
    return Refused(f"spec.forProvider.{path}", message)


def _rules(pool: Managed) -> Iterator[Refused]:
    wanted = pool.wanted
    if pool.writes:
        if not NODE_POOL.names_parent(pool):
            yield _refuse("cluster", _("Name the cluster, or give `clusterRef` or `clusterSelector`."))
        for path in ("version", "subnetId", LEAST, MOST, PODS, KEY):
            if at(wanted, path) is None:
                yield _refuse(path, _("This is required when the provider may create or update the pool."))
    for path, (pattern, example) in _FORMATS.items():
        if path in wanted and not re.fullmatch(pattern, wanted[path]):
            words = {"text": printable(wanted[path], 200), "example": example}
            yield _refuse(path, _("`%(text)s` does not have the form of `%(example)s`.") % words)
    least, most = at(wanted, LEAST), at(wanted, MOST)
    if least and most and least > most:
        message = _("The maximum, %(most)s, is below the minimum, %(least)s.")
        yield _refuse(MOST, message % {"least": least, "most": most})
    if proxy := at(wanted, "config[0].proxyConfig[0]"):
        for part in {"resourceGroupId", "secretId"} - proxy.keys():
            yield _refuse(
                f"config[0].proxyConfig[0].{part}", _("A proxy needs both its resource group and its secret.")
            )
    if key := at(wanted, KEY):
        try:
            parsing.parse(key)
        except parsing.BadKey as problem:
            yield _refuse(KEY, str(problem))
    yield from _tag_problems(at(wanted, "config[0].tags") or {})
    for path in _MAPS:
        for name in at(wanted, path) or {}:
            if not names.is_label_key(name):
                message = _("`%s` is not a Kubernetes key, such as `team` or `example.org/team`.")
                yield _refuse(path, message % printable(name, 80))


def _tag_problems(tags: dict[str, str]) -> Iterator[Refused]:
    if len(tags) > MAX_TAGS:
        message = _("There are %(count)d tags; the limit is %(limit)d.")
        yield _refuse("config[0].tags", message % {"count": len(tags), "limit": MAX_TAGS})
    for name, text in tags.items():
        if not (re.fullmatch(f"{_TAG}{{1,127}}", name) and re.fullmatch(f"{_TAG}{{0,255}}", text)):
            message = _(
                "Tag `%s`: a key has up to 127 characters and a value up to 255, "
                "from letters, digits, space and `.+-=_:@/`."
            )
            yield _refuse("config[0].tags", message % printable(name, 80))


def _comparable(path: str, value: Any) -> Any:
    """The cloud leaves out what is empty or false, and may give the cluster as a whole path."""
    if isinstance(value, str):
        return value.rpartition("/")[2] if path == "cluster" else value.strip()
    return value or None


def _differences(pool: Managed) -> list[str]:
    """What we left unset is the cloud's to choose. Annotations and labels that we took away must be gone."""
    gone = [path for path in _MAPS if at(pool.wanted, path) is None]
    return [
        path
        for path in (*_EDITABLE, *_IMMUTABLE)
        if (at(pool.written, path) is not None or path in gone)
        and _comparable(path, at(pool.written, path)) != _comparable(path, _without_initial(pool, path))
    ]


def _without_initial(pool: Managed, path: str) -> Any:
    """What was observed, less the keys of a map that only `initProvider` set."""
    seen = at(pool.observed, path)
    if not isinstance(seen, dict):
        return seen
    initial = (at(pool.spec, f"initProvider.{path}") or {}).keys() - (at(pool.written, path) or {}).keys()
    return {name: text for name, text in seen.items() if name not in initial}


def cloud_name(pool: Managed) -> str:
    return pool.external_name or name_of(pool.item)


def _target(pool: Managed) -> tuple[Any, ...]:
    wanted = pool.wanted
    cluster = wanted.get("cluster") or at(wanted, "clusterRef.name") or wanted.get("clusterSelector")
    return pool.account, wanted.get("project"), wanted.get("location"), cluster, cloud_name(pool)


NODE_POOL = Type(
    kind=Kind("NodePool", "containerazure.gcp.upbound.io/v1beta1", "nodepools"),
    shape={
        "forProvider*": _PLACE | _INITIAL,
        "initProvider": _INITIAL,
        "publishConnectionDetailsTo": _PUBLISHING,
        **COMMON,
    },
    parent="cluster",
    immutable=_IMMUTABLE,
    rules=_rules,
    differences=_differences,
    target=_target,
)
