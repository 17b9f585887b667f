"""Pure builders: what is installed once, and what a reconcile writes about a classifier."""

import base64
import hashlib
import json
from collections.abc import Mapping

from django.conf import settings

from core import names
from core.kube import kinds
from core.kube.kinds import Kind, Object, name_of, uid_of
from core.kube.manifests import rule

GROUP = "lib.projectsveltos.io"
CLASSIFIER = Kind("Classifier", f"{GROUP}/v1beta1", "classifiers")
OLDER_CLASSIFIER = Kind("Classifier", f"{GROUP}/v1alpha1", "classifiers")
REPORT = Kind("ClassifierReport", f"{GROUP}/v1beta1", "classifierreports")
CONFIG_MAP = Kind("ConfigMap", "v1", "configmaps")
FINALIZER = "classifierfinalizer.projectsveltos.io"
MATCHES = "machingClusterStatuses"  # Sveltos' own spelling

# Sveltos labels the object that stands for a cluster. We have none, so this ConfigMap stands for ours.
CLUSTER = "lab-cluster"
OWNERS = "owners"


def rights() -> dict[str, list[Object]]:
    """Of other kinds, only those that the ready-made classifiers list."""
    return {
        "": [
            rule(GROUP, "classifiers", "get list watch create patch delete"),
            rule(GROUP, "classifiers/status", "patch"),
            rule("apiextensions.k8s.io", kinds.CRD.plural, "get", [CLASSIFIER.definition]),
            rule("", "nodes", "list"),
            rule("kubevirt.io", "kubevirts", "list"),
            rule("networking.k8s.io", "ingressclasses", "list"),
            rule("storage.k8s.io", "storageclasses", "list"),
        ],
        settings.PORTAL_NAMESPACE: [
            rule(GROUP, "classifierreports", "get create patch delete"),
            rule(GROUP, "classifierreports/status", "patch"),
            rule("", "configmaps", "get patch", [CLUSTER]),
        ],
    }


def cluster() -> Object:
    return CONFIG_MAP.new(CLUSTER, settings.PORTAL_NAMESPACE)


def _cluster_reference() -> Object:
    return {"apiVersion": "v1", "kind": CONFIG_MAP.name, "namespace": settings.PORTAL_NAMESPACE, "name": CLUSTER}


def digest(spec: Object) -> str:
    return base64.b64encode(hashlib.sha256(json.dumps(spec, sort_keys=True).encode()).digest()).decode()


def unmanaged(waiting: Mapping[str, str]) -> list[Object]:
    return [
        {"key": key, "failureMessage": f"The classifier `{owner}` manages this label."}
        for key, owner in waiting.items()
    ]


def _filled(**fields: object) -> Object:
    return {name: value for name, value in fields.items() if value}


def status(cr: Object, matches: bool, managed: list[str], waiting: Mapping[str, str], failure: str) -> Object:
    info = _filled(
        cluster=_cluster_reference(),
        hash=digest(cr.get("spec", {})),
        status="Failed" if failure else "Provisioned",
        failureMessage=failure,
    )
    match = _filled(clusterRef=_cluster_reference(), managedLabels=managed, unManagedLabels=unmanaged(waiting))
    return {"clusterInfo": [info], **({MATCHES: [match]} if matches else {})}


def managed_by_status(cr: Object) -> list[str]:
    ours = (entry for entry in cr.get("status", {}).get(MATCHES, []) if entry["clusterRef"] == _cluster_reference())
    return [key for entry in ours for key in entry.get("managedLabels", [])]


def report_name(classifier: str) -> str:
    return names.fit(f"sveltos--{classifier}--{CLUSTER}", names.MAX_NAME)


def report(cr: Object, matches: bool) -> Object:
    """Owned by its Classifier, so that it also goes when someone takes the finalizer off by hand."""
    labels = {
        "projectsveltos.io/classifier-name": names.fit(name_of(cr)),
        "classifier.projectsveltos.io/cluster-name": CLUSTER,
        "classifier.projectsveltos.io/cluster-type": "sveltos",
    }
    spec = {
        "classifierName": name_of(cr),
        "clusterNamespace": settings.PORTAL_NAMESPACE,
        "clusterName": CLUSTER,
        "clusterType": "Sveltos",
        "match": matches,
    }
    item = REPORT.new(report_name(name_of(cr)), settings.PORTAL_NAMESPACE, labels=labels, spec=spec)
    owner = {"apiVersion": cr["apiVersion"], "kind": cr["kind"], "name": name_of(cr), "uid": uid_of(cr)}
    item["metadata"]["ownerReferences"] = [owner]
    return item


def report_status(cr: Object, managed: list[str], waiting: Mapping[str, str], failure: str) -> Object:
    return _filled(
        phase="Processed",
        hash=digest(cr.get("spec", {})),
        deploymentStatus="Failed" if failure else "Provisioned",
        failureMessage=failure,
        managedLabels=managed,
        unmanagedLabels=unmanaged(waiting),
    )
