"""The CRDs, with the schemas of Sveltos' v1beta1."""

from typing import Any

from addons.classifiers import specs
from addons.classifiers.manifests import CLASSIFIER, MATCHES, OLDER_CLASSIFIER, REPORT
from core.kube.crd import column, definition, record, typed
from core.kube.kinds import Object

_PROGRESS = ["Provisioning", "Provisioned", "Failed", "FailedNonRetriable", "Removing", "Removed"]


def _texts(*names: str) -> Object:
    return {name: typed("string") for name in names}


def _list(description: str, properties: Object, *required: str) -> Object:
    return typed("array", description, items=record("", properties, required))


def _published(schema: Any) -> Any:
    """Without the rules that the portal adds to Sveltos' schema."""
    if not isinstance(schema, dict):
        return schema
    ours = ("check", "nullable", "deprecated", "maxItems")
    return {
        key: sorted(rule) if key == "required" else _published(rule)
        for key, rule in schema.items()
        if rule and key not in ours
    }


def spec_fields() -> Object:
    return _published(specs.FIELDS)


def _managed() -> Object:
    return typed("array", "The keys that this classifier owns.", items=typed("string"))


def _unmanaged() -> Object:
    return _list("The keys that another classifier owns.", _texts("key", "failureMessage"), "key")


def classifier() -> Object:
    """Both versions get the newer schema, so that a client of the older one cannot drop a field."""
    parts = _texts("apiVersion", "fieldPath", "kind", "name", "namespace", "resourceVersion", "uid")
    reference = record("The object that carries the cluster's labels.", parts) | specs.ATOMIC_MAP
    info = {
        "cluster": reference,
        "hash": typed("string", "Of the spec that was evaluated.", format="byte"),
        "status": typed("string", enum=_PROGRESS),
        "failureMessage": typed("string"),
    }
    match = {"clusterRef": reference, "managedLabels": _managed(), "unManagedLabels": _unmanaged()}
    status = {
        "clusterInfo": _list("How the last evaluation went.", info, "cluster", "hash"),
        MATCHES: _list("Has an entry while the cluster matches.", match, "clusterRef"),
    }
    crd = definition(
        CLASSIFIER,
        "Labels the cluster if its version and its objects meet some conditions.",
        record("", spec_fields(), (specs.LABELS,)),
        record("", status),
        [column("Labels", f".status.{MATCHES}[0].managedLabels"), column("Status", ".status.clusterInfo[0].status")],
    )
    [newer] = crd["spec"]["versions"]
    crd["spec"]["versions"].append(newer | {"name": OLDER_CLASSIFIER.api_version.split("/")[1], "storage": False})
    return crd


def report() -> Object:
    spec = {**_texts("classifierName", "clusterName", "clusterNamespace", "clusterType"), "match": typed("boolean")}
    status = {
        "phase": typed("string", enum=["WaitingForDelivery", "Delivering", "Processed"]),
        "hash": typed("string", format="byte"),
        "deploymentStatus": typed("string", enum=_PROGRESS),
        "failureMessage": typed("string"),
        "managedLabels": _managed(),
        "unmanagedLabels": _unmanaged(),
    }
    crd = definition(
        REPORT,
        "A Classifier's last verdict on the cluster.",
        record("", spec, tuple(spec)),
        record("", status),
        [column("Classifier", ".spec.classifierName"), column("Match", ".spec.match", type="boolean")],
    )
    crd["spec"]["scope"] = "Namespaced"
    return crd
