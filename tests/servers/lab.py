"""Passes run inside the test process against a real API server, under the portal's own account."""

import json

import pytest

from core.keycloak import client as keycloak
from core.kube import kinds
from core.kube.client import Client
from core.pause import Pause
from core.sync import drift, engine, reconcilers
from core.sync.models import ManagedNamespace
from tenants.manifests import TENANT
from tests.factories import unique
from tests.servers.waiting import wait_until
from workspaces.manifests import WORKSPACE


class Lab:
    """Each test has a selector label of its own, so that it never adopts what another left in the cluster."""

    def __init__(self, cluster, settings):
        self.cluster = cluster
        self.labels = {"test": unique("lab")}
        settings.PORTAL_KUBECONFIG = str(cluster.portal_kubeconfig)
        settings.PORTAL_SELECTOR = f"test={self.labels['test']}"

    def attempt(self):
        """Run every reconcile that is due or backing off."""
        for rows in _unsettled():
            rows.update(due_at="2000-01-01T00:00:00Z")
        engine.drain()

    def settle(self):
        def all_synced():
            for namespace in ManagedNamespace.objects.filter(state="deleting"):
                wait_until(lambda name=namespace.name: not self.is_terminating(name))  # cheaper than passes
            self.attempt()
            waiting = [row for rows in _unsettled() for row in rows]
            assert not waiting, [(str(row), row.last_error) for row in waiting]
            return True

        wait_until(all_synced)

    def look(self):
        """What the watcher would notice, noticed by a drift check."""
        assert drift.check_all() == []

    def sync(self):
        self.look()
        self.settle()

    def plan(self):
        cache = drift.snapshot(Client())
        owners = drift.everyone(cache)
        findings = (*drift.inspect(cache, owners), *drift.inspect_namespaces(cache, owners))
        return [str(change) for found in findings for change in found.changes]

    def get(self, kind, name, namespace=""):
        return self.cluster.get(kind.path(name, namespace))

    def patch(self, kind, name, patch, namespace=""):
        return self.cluster.patch(kind.path(name, namespace), patch)

    def tenant(self, name):
        return self.get(TENANT, name)

    def edit(self, name, **spec):
        return self.patch(TENANT, name, {"spec": spec})

    def namespace(self, name):
        return self.get(kinds.NAMESPACE, name)

    def is_terminating(self, namespace):
        found = self.namespace(namespace)
        return bool(found) and kinds.is_terminating(found)

    def is_alive(self, namespace):
        found = self.namespace(namespace)
        return bool(found) and not kinds.is_terminating(found)

    def tenant_file(self, name, annotations=None, **spec):
        profile = {"firstName": "Test", "lastName": "Person", "email": f"{name}@example.org"}
        return TENANT.new(name, labels=self.labels, annotations=annotations, spec=profile | spec)

    def workspace_file(self, name, **spec):
        quota = {"cpu": 2, "memory": "4Gi", "instances": 1}
        return WORKSPACE.new(name, labels=self.labels, spec={"prettyName": name, "quota": quota, **spec})

    def apply(self, item, *flags):
        self.cluster.kubectl("apply", *flags, "-f", "-", input=json.dumps(item))

    def granted(self, tenant):
        return granted(self.cluster, tenant.personal.name)

    def may(self, username, verb, resource, namespace="", **more):
        return may(self.cluster, username, verb, resource, namespace, **more)

    def events(self, name):
        found = self.cluster.get(f"/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={name}")
        return [f"{event['reason']}: {event['message']}" for event in found["items"]]

    def leave_work(self, namespace):
        """A volume claim, standing for someone's work. Returns a test of whether it is still there."""
        uid = kinds.uid_of(leave_claim(self.cluster, namespace))
        path = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/work"
        return lambda: self.is_alive(namespace) and kinds.uid_of(self.cluster.get(path)) == uid


def _unsettled():
    """Rows that are due for another reason than a timer."""
    return [
        model.objects.exclude(due_at=None).exclude(pending_since=None, attempts=0)
        for model in reconcilers.queued_models()
    ]


def leave_claim(cluster, namespace):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"metadata": {"name": "work"}, "spec": spec}
    return wait_until(lambda: cluster.post(f"/api/v1/namespaces/{namespace}/persistentvolumeclaims", claim))


def granted(cluster, namespace):
    """CPU, memory and instances of a personal namespace, as the API server spells them."""
    hard = cluster.get(kinds.RESOURCE_QUOTA.path("crownlabs-resource-quota", namespace))["spec"]["hard"]
    assert (hard["requests.cpu"], hard["requests.memory"]) == (hard["limits.cpu"], hard["limits.memory"])
    return hard["limits.cpu"], hard["limits.memory"], hard["count/instances.crownlabs.polito.it"]


def may(cluster, username, verb, resource, namespace="", **more):
    spec = {
        "user": username,
        "resourceAttributes": {"verb": verb, "resource": resource, "namespace": namespace, **more},
    }
    return cluster.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})["status"]["allowed"]


def pod(name, **container):
    return {"metadata": {"name": name}, "spec": {"containers": [{"name": "main", "image": "busybox", **container}]}}


def deployment(name, **container):
    template = {**pod(name, **container), "metadata": {"labels": {"app": name}}}
    return {"metadata": {"name": name}, "spec": {"selector": {"matchLabels": {"app": name}}, "template": template}}


@pytest.fixture
def lab(db, cluster, settings):
    before = cluster.policies_in_force()
    yield Lab(cluster, settings)
    assert cluster.policies_in_force() == before, "A policy that stays on the shared cluster fails some later test."


@pytest.fixture(scope="session")
def _lab_realm(keycloak_server):
    return keycloak_server.make_realm()


@pytest.fixture
def realm(_lab_realm, settings, monkeypatch):
    """A real realm that the code in this process talks to, as the portal's own service account."""
    monkeypatch.setattr(keycloak, "_pause", Pause())
    for name, value in _lab_realm.settings().items():
        setattr(settings, name, value)
    return _lab_realm
