"""Classifiers on a real API server: applied as an operator would, and evaluated under the portal's account."""

from contextlib import ExitStack

from django.conf import settings

from addons.classifiers import crd, manifests
from addons.classifiers.models import Classifier
from addons.classifiers.services import classifiers
from core.actor import SHELL
from core.kube import kinds
from core.kube.client import Client
from core.sync import queue, reconcilers
from tests.factories import unique
from tests.servers.waiting import wait_until


class Bench(ExitStack):
    """On leaving, it takes away all that it put into the cluster."""

    def __init__(self, lab, kind=manifests.CLASSIFIER):
        super().__init__()
        self.lab, self.cluster, self.kind = lab, lab.cluster, kind
        self.callback(self._clear)

    def _clear(self):
        for row in Classifier.objects.all():
            classifiers.delete(actor=SHELL, row=row)
        self.lab.settle()

    def put(self, path, name, labels=None, **body):
        self.callback(self.cluster.delete, f"{path}/{name}")
        return self.cluster.post(path, {"metadata": {"name": name, "labels": labels or {}}, **body})

    def namespace(self, **labels):
        return self.put("/api/v1/namespaces", unique("classified"), labels)["metadata"]["name"]

    def grant(self, group, *resources):
        name, rules = unique("may-list"), [{"apiGroups": [group], "resources": resources, "verbs": ["list"]}]
        account = {"kind": "ServiceAccount", "name": "tenant-portal", "namespace": settings.PORTAL_NAMESPACE}
        role = {"apiGroup": kinds.RBAC_GROUP, "kind": "ClusterRole", "name": name}
        self.put(kinds.CLUSTER_ROLE.path(), name, rules=rules)
        self.put(kinds.CLUSTER_ROLE_BINDING.path(), name, roleRef=role, subjects=[account])
        user = f"system:serviceaccount:{account['namespace']}:{account['name']}"
        wait_until(lambda: self.lab.may(user, "list", resources[0], group=group))

    def apply(self, **specs):
        """One after the other, so that their order is their age."""
        for name, spec in specs.items():
            self.cluster.post(self.kind.path(), self.kind.new(name, labels=self.lab.labels, spec=spec))
            self.sync()

    def edit(self, name, spec):
        self.cluster.patch(self.kind.path(name), [{"op": "replace", "path": "/spec", "value": spec}])
        self.sync()

    def delete(self, name):
        self.cluster.delete(self.kind.path(name))
        self.sync()

    def sync(self):
        reconcilers.of(Classifier.kind).resync(Client())
        self.lab.settle()

    def a_minute_later(self):
        queue.mark_due(Classifier.objects.all())
        self.lab.settle()

    def cr(self, name):
        return self.cluster.get(self.kind.path(name))

    def report(self, name):
        return self.cluster.get(manifests.REPORT.path(f"sveltos--{name}--lab-cluster", settings.PORTAL_NAMESPACE))

    def labels(self):
        return kinds.labels_of(self.cluster.get(manifests.CONFIG_MAP.path("lab-cluster", settings.PORTAL_NAMESPACE)))

    def ownership(self, name):
        [entry] = self.cr(name)["status"]["machingClusterStatuses"]
        waiting = {one["key"]: one["failureMessage"] for one in entry.get("unManagedLabels", [])}
        return entry.get("managedLabels", []), waiting

    def matches(self, name):
        """The verdict, on which status and report must agree."""
        status = self.cr(name)["status"]
        assert status["clusterInfo"][0]["status"] == "Provisioned", status
        assert self.report(name)["spec"]["match"] == ("machingClusterStatuses" in status)
        return self.report(name)["spec"]["match"]

    def failure(self, name):
        return self.cr(name)["status"]["clusterInfo"][0].get("failureMessage", "")

    def _restore_definitions(self):
        for ours in (crd.classifier(), crd.report()):
            self.cluster.patch(kinds.CRD.path(kinds.name_of(ours)), ours)
        wait_until(lambda: all(self.cluster.get(kind.path()) for kind in reconcilers.of(Classifier.kind).kinds))

    def replace_definition(self, crd):
        """Delete the Classifier CRD, and install this one until the bench is left."""
        self.callback(self._restore_definitions)
        path = kinds.CRD.path(self.kind.definition)
        self.cluster.delete(path)

        def gone():
            queue.mark_due(Classifier.objects.all())
            self.lab.attempt()
            return not self.cluster.get(path)

        wait_until(gone)
        self.cluster.post(kinds.CRD.path(), crd)
        served = {version["name"] for version in crd["spec"]["versions"]}
        self.kind = manifests.CLASSIFIER if "v1beta1" in served else manifests.OLDER_CLASSIFIER
        wait_until(lambda: self.cluster.get(self.kind.path()))
