"""Pure builders for CRDs."""

from typing import Any

from core import quantity
from core.kube import kinds
from core.kube.kinds import Kind, Object


def typed(json_type: str, description: str = "", **rules: Any) -> Object:
    return {"type": json_type, **({"description": description} if description else {}), **rules}


def record(description: str, properties: Object, required: tuple[str, ...] = ()) -> Object:
    return typed("object", description, properties=properties, **({"required": sorted(required)} if required else {}))


def quota(description: str, min_instances: int) -> Object:
    amount = {
        "anyOf": [{"type": "integer"}, {"type": "string"}],
        "pattern": quantity.PATTERN,
        "x-kubernetes-int-or-string": True,
    }
    properties = {
        "cpu": {"description": "CPU cores, such as 2 or 500m.", **amount},
        "memory": {"description": "Memory, such as 4Gi.", **amount},
        "instances": typed("integer", "Lab instances at one time.", format="int32", minimum=min_instances),
    }
    optional = {
        "disk": {"description": "Storage for all volumes together, such as 50Gi.", **amount},
        "otherResources": typed("object", "Amounts by resource, such as nvidia.com/gpu.", additionalProperties=amount),
    }
    return record(description, properties | optional, tuple(properties))


def namespace_status(description: str) -> Object:
    properties = {"created": typed("boolean", "True once it can be used."), "name": typed("string", "Its name.")}
    return record(description, properties, ("created",))


def subscriptions() -> Object:
    outcome = typed("string", enum=["Ok", "Failed"])
    return typed("object", "How the last sync with each outside service went.", additionalProperties=outcome)


def column(name: str, path: str, **extra: Any) -> Object:
    return {"name": name, "jsonPath": path, "type": "string", **extra}


def definition(kind: Kind, description: str, spec: Object, status: Object, columns: list[Object]) -> Object:
    """A cluster-scoped CRD with one version and a status subresource."""
    group, version = kind.api_version.split("/")
    envelope = {"apiVersion": typed("string"), "kind": typed("string"), "metadata": typed("object")}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [*columns, column("Age", ".metadata.creationTimestamp", type="date")],
        "schema": {"openAPIV3Schema": record(description, {**envelope, "spec": spec, "status": status})},
    }
    names = {"kind": kind.name, "listKind": f"{kind.name}List", "plural": kind.plural, "singular": kind.name.lower()}
    return kinds.CRD.new(
        kind.definition, spec={"group": group, "names": names, "scope": "Cluster", "versions": [served]}
    )
