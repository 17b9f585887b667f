"""On a real API server, under the portal's account. No provider runs: the tests write its status.

Here the CRDs accept anything. tests/conformance runs the Crossplane tests again with the makers' own.
"""

import json
from contextlib import contextmanager

import pytest

from addons.capacity import nodes
from addons.capacity.crossplane.managed import PAUSED
from addons.capacity.models import CapacityProviders, Census, Node, NodePool
from core.kube import kinds
from tests.addons.capacity.samples import batch_spec, load, pool_spec, report
from tests.api import api_as
from tests.factories import unique
from tests.servers.lab import may, pod
from tests.servers.waiting import wait_until

POOL, BATCH = KINDS = NodePool.type.kind, CapacityProviders.type.kind
ROUTES = {POOL: "capacity/nodepools/", BATCH: "capacity/clustercapacityproviders/"}


def open_definition(kind):
    group, version = kind.api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}]
    names = {"kind": kind.name, "plural": kind.plural}
    return kinds.CRD.new(
        kind.definition, spec={"group": group, "names": names, "scope": "Cluster", "versions": versions}
    )


@contextmanager
def installed(cluster, definitions):
    for definition in definitions:
        cluster.post(kinds.CRD.path(), definition)
    try:
        wait_until(lambda: all(cluster.get(kind.path()) for kind in KINDS))
        yield
    finally:
        for kind in KINDS:
            cluster.delete(kinds.CRD.path(kind.definition))
        wait_until(lambda: not any(cluster.get(kinds.CRD.path(kind.definition)) for kind in KINDS))


@pytest.fixture(scope="module")
def crds(cluster):
    with installed(cluster, map(open_definition, KINDS)):
        yield


class Cloud:
    def __init__(self, lab):
        self.lab, self.api = lab, api_as()
        nodes.read()

    def create(self, kind, spec, **fields):
        """Through the portal. Returns the name."""
        name = unique("made")
        answer = self.api.post(ROUTES[kind], json={"name": name, "spec": spec, **fields})
        assert answer.status_code == 201, answer.json()
        self.lab.settle()
        return name

    def edit(self, kind, name, **fields):
        answer = self.api.patch(f"{ROUTES[kind]}{name}/", json=fields)
        assert answer.status_code == 200, answer.json()
        self.lab.settle()

    def kubectl_create(self, kind, spec, name=""):
        item = kind.new(name or unique("applied"), labels=self.lab.labels, spec=spec)
        return self.lab.cluster.request("POST", kind.path(), item)

    def provide(self, kind, name, **observed):
        status = report(self.lab.get(kind, name), **observed)
        self.lab.cluster.patch(f"{kind.path(name)}/status", {"status": status})
        self.lab.sync()

    def shown(self, kind, name):
        return self.api.get(f"{ROUTES[kind]}{name}/").json()

    def state(self, kind, name):
        return self.shown(kind, name)["progress"]["state"]


@pytest.fixture
def cloud(lab, crds):
    return Cloud(lab)


def test_nodes_and_others_pods_are_read_and_an_outage_keeps_the_last_reading(lab, settings, tmp_path):
    cluster, names = lab.cluster, [unique("node"), unique("node")]
    pods = "/api/v1/namespaces/kube-system/pods"
    status = {
        "allocatable": {"cpu": "7910m", "memory": "32Gi", "pods": "110"},
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    system = pod(names[0], resources={"requests": {"cpu": "910m"}})
    system["spec"]["nodeName"] = names[0]
    try:
        for name, cordoned in zip(names, (False, True), strict=True):
            cluster.post(kinds.NODE.path(), kinds.NODE.new(name, labels={nodes.POOL_LABELS[0]: "labs"}, status=status))
            cluster.patch(kinds.NODE.path(name), {"spec": {"taints": None, "unschedulable": cordoned}})
        wait_until(lambda: cluster.post(pods, system))
        nodes.read()
    finally:
        cluster.delete(f"{pods}/{names[0]}?gracePeriodSeconds=0")
        for name in names:
            cluster.delete(kinds.NODE.path(name))
    free, cordoned = (Node.objects.get(name=name) for name in names)
    assert (free.room, free.pool, free.obstacle, cordoned.obstacle) == (load(7, 32, 109), "labs", "", "cordoned")

    working, settings.PORTAL_KUBECONFIG = settings.PORTAL_KUBECONFIG, str(tmp_path / "missing")
    nodes.read()
    assert "No access to a cluster" in Census.latest().error and Node.objects.filter(name__in=names).count() == 2
    settings.PORTAL_KUBECONFIG = working
    nodes.read()
    assert not Census.latest().error and not Node.objects.filter(name__in=names).exists()


def test_a_pool_is_created_resized_and_paused_and_applied_only_when_the_provider_says_so(cloud):
    lab, name = cloud.lab, cloud.create(POOL, pool_spec())
    assert lab.get(POOL, name)["spec"].items() >= pool_spec(deletionPolicy="Orphan").items()
    assert cloud.state(POOL, name) == "noProvider"
    cloud.provide(POOL, name)
    assert cloud.state(POOL, name) == "applied"

    lab.patch(POOL, name, {"spec": {"forProvider": {"project": "late-initialised"}}})
    counts = {"minNodeCount": 1, "maxNodeCount": 1}
    assert (
        cloud.api.post(f"{ROUTES[POOL]}{name}/recommendation/", json={"cpu": 8, "memory": "32Gi", **counts}).status_code
        == 200
    )
    lab.settle()
    assert (
        lab.get(POOL, name)["spec"]["forProvider"]
        == pool_spec({"autoscaling": [counts], "project": "late-initialised"})["forProvider"]
    )
    assert cloud.state(POOL, name) == "waiting"
    cloud.provide(POOL, name, autoscaling=[{"minNodeCount": 2, "maxNodeCount": 3}])
    assert cloud.state(POOL, name) == "waiting"
    cloud.provide(POOL, name)
    assert cloud.state(POOL, name) == "applied"

    cloud.edit(POOL, name, paused=True)
    assert (kinds.annotations_of(lab.get(POOL, name)), cloud.state(POOL, name)) == ({PAUSED: "true"}, "paused")
    cloud.edit(POOL, name, paused=False)
    assert (kinds.annotations_of(lab.get(POOL, name)), cloud.state(POOL, name)) == ({}, "applied")


def test_an_object_from_kubectl_is_adopted_untouched_and_never_deleted_or_written_again(cloud, settings):
    lab, made = cloud.lab, cloud.kubectl_create(BATCH, batch_spec(("FARGATE", 1, 100))).json()
    name = kinds.name_of(made)
    lab.sync()
    assert (cloud.shown(BATCH, name)["spec"], lab.get(BATCH, name)) == (made["spec"], made)
    cloud.edit(BATCH, name, preset="practice")
    assert "FARGATE_SPOT" in json.dumps(lab.get(BATCH, name)["spec"]["forProvider"]["defaultCapacityProviderStrategy"])

    cloud.api.patch(f"{ROUTES[BATCH]}{name}/", json={"preset": "exam"})
    lab.cluster.delete(BATCH.path(name))
    lab.sync()
    assert not lab.get(BATCH, name) and not CapacityProviders.objects.exists()
    account = f"system:serviceaccount:{settings.PORTAL_NAMESPACE}:tenant-portal"
    for kind in KINDS:
        group = kind.api_version.partition("/")[0]
        assert may(lab.cluster, account, "patch", kind.plural, group=group)
        assert not may(lab.cluster, account, "delete", kind.plural, group=group)
        assert not may(lab.cluster, account, "patch", kind.plural, group=group, subresource="status")


def test_a_new_object_is_not_laid_over_one_that_took_its_name_first(cloud):
    name = unique("raced")
    cloud.api.post(ROUTES[BATCH], json={"name": name, "spec": batch_spec(), "preset": "exam"})
    theirs = cloud.kubectl_create(BATCH, batch_spec(clusterName="theirs"), name).json()
    cloud.lab.attempt()
    assert cloud.lab.get(BATCH, name) == theirs
    assert "another ClusterCapacityProviders of this name" in cloud.shown(BATCH, name)["progress"]["message"]
    assert cloud.api.post(f"{ROUTES[BATCH]}{name}/withdraw/").status_code == 204
    cloud.lab.sync()
    assert cloud.shown(BATCH, name)["spec"] == theirs["spec"]


def test_a_resume_that_a_deletion_overtook_is_not_written(cloud):
    lab, name = cloud.lab, cloud.create(POOL, pool_spec(deletionPolicy="Delete"), paused=True)
    lab.patch(POOL, name, {"metadata": {"finalizers": ["finalizer.managedresource.crossplane.io"]}})
    try:
        assert cloud.api.patch(f"{ROUTES[POOL]}{name}/", json={"paused": False}).status_code == 200
        lab.cluster.delete(POOL.path(name))
        lab.attempt()
        assert kinds.annotations_of(lab.get(POOL, name)) == {PAUSED: "true"}
        assert "being deleted" in cloud.shown(POOL, name)["progress"]["message"]
    finally:
        lab.patch(POOL, name, {"metadata": {"finalizers": None}})
