"""The CRDs, with the schemas of Sveltos' v1beta1."""

from addons.classifiers import labels, specs, versions
from addons.classifiers.manifests import CLASSIFIER, MATCHES, OLDER_CLASSIFIER, REPORT
from core.kube.crd import column, definition, record, typed
from core.kube.kinds import Object

_ATOMIC_MAP, _ATOMIC_LIST = {"x-kubernetes-map-type": "atomic"}, {"x-kubernetes-list-type": "atomic"}
_PROGRESS = ["Provisioning", "Provisioned", "Failed", "FailedNonRetriable", "Removing", "Removed"]


def _texts(*names: str) -> Object:
    return {name: typed("string") for name in names}


def _list(description: str, properties: Object, *required: str) -> Object:
    return typed("array", description, items=record("", properties, required))


def _selectors() -> Object:
    expression = {**_texts("key", "operator"), "values": typed("array", items=typed("string")) | _ATOMIC_LIST}
    standard = {
        "matchLabels": typed("object", additionalProperties=typed("string")),
        "matchExpressions": _list("", expression, "key", "operator") | _ATOMIC_LIST,
    }
    label_filter = {**_texts("key", "value"), "operation": typed("string", enum=list(labels.FILTERS))}
    selector = {
        "group": typed("string", "Empty for the core group."),
        "version": typed("string", "Such as v1."),
        "kind": typed("string", "Such as Node.", minLength=1),
        "namespace": typed("string", "Empty for all namespaces."),
        "name": typed("string", "Only the object of this name."),
        "labelFilters": _list("All must hold.", label_filter, "key", "operation"),
        "selector": record("A label selector, which must hold too.", standard) | _ATOMIC_MAP,
        "evaluate": typed("string", "Lua that defines evaluate(obj), and keeps or drops each object."),
        "evaluateCEL": _list("Not supported: the portal refuses it.", _texts("name", "rule"), "name", "rule"),
    }
    return _list("Without an aggregated script, each must find an object.", selector, "group", "version", "kind")


def spec_fields() -> Object:
    constraint = {
        "comparison": typed("string", enum=list(versions.COMPARISONS)),
        "version": typed("string", "Such as v1.30.2, or 1.30 for all its patches."),
    }
    resources = {
        "resourceSelectors": _selectors(),
        specs.AGGREGATED: typed("string", "Lua that defines evaluate(resources), and alone decides."),
    }
    return {
        specs.LABELS: _list("The labels that a matching cluster gets.", _texts("key", "value"), "key", "value"),
        specs.VERSIONS: _list("All must hold.", constraint, "comparison", "version"),
        specs.RESOURCES: record("What must be in the cluster.", resources, ("resourceSelectors",)),
    }


def _managed() -> Object:
    return typed("array", "The keys that this classifier owns.", items=typed("string"))


def _unmanaged() -> Object:
    return _list("The keys that another classifier owns.", _texts("key", "failureMessage"), "key")


def classifier() -> Object:
    """Both versions get the newer schema, so that a client of the older one cannot drop a field."""
    parts = _texts("apiVersion", "fieldPath", "kind", "name", "namespace", "resourceVersion", "uid")
    reference = record("The object that carries the cluster's labels.", parts) | _ATOMIC_MAP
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
