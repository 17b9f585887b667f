"""The reader of a volume, as a real API server admits it. No pod runs here."""

import pytest

from core.actor import SHELL
from core.errors import NotFound, Refused
from core.kube import kinds, metadata, readers
from core.kube.client import Client
from core.kube.kinds import name_of
from core.sync import drift, over_quota
from core.sync.models import ManagedNamespace
from tenants import services as tenants
from tenants.credentials import services as credentials
from tenants.streams import containers, reader_pods
from tenants.workloads import access
from tests.factories import actor_of, fresh, make_person, make_workspace, unique
from tests.servers.lab import deployment, leave_claim, pod
from tests.servers.waiting import wait_until

FULL = {"resources": {"limits": {"cpu": "2", "memory": "4Gi"}}}


class Space:
    def __init__(self, lab, *, with_quota=True):
        roles = {make_workspace(unique("course")).name: "user"} if with_quota else {}
        account = make_person(unique("reader"), roles)
        self.lab, self.actor, self.name = lab, actor_of(account), account.tenant.personal.name
        self.tenant = account.tenant
        credentials.open_account(self.actor, account.tenant)
        lab.settle()
        self.access = access.require(self.actor, self.name, write=True)
        leave_claim(lab.cluster, self.name)

    @property
    def quota(self):
        return self.lab.get(kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", self.name)

    @property
    def pods(self):
        return sorted(map(name_of, self.lab.get(kinds.POD, "", self.name)["items"]))

    def run(self, item):
        return wait_until(lambda: self.lab.cluster.post(kinds.POD.path(namespace=self.name), item))

    def read(self):
        reader_pods.start(self.actor, self.access, reader := readers.reader(self.name, "work"))
        return reader


def test_readers_get_past_a_full_quota_which_is_then_as_before_and_warns_nobody(lab):
    space = Space(lab)
    space.run(pod("hog", **FULL))
    before = space.quota
    first, second = space.read(), space.read()
    assert space.pods == sorted(["hog", name_of(first), name_of(second)])
    assert space.quota["spec"] == before["spec"]
    assert kinds.annotations_of(space.quota) == kinds.annotations_of(before)

    wait_until(lambda: space.quota["status"]["hard"] == before["spec"]["hard"])
    over_quota._check(ManagedNamespace.objects.get(name=space.name))
    assert ManagedNamespace.objects.get(name=space.name).quota_warnings == {}
    reader_pods.remove(first)
    assert space.pods == ["hog", name_of(second)]


def test_someone_without_any_quota_gets_a_reader_but_not_without_end(lab, monkeypatch):
    space = Space(lab, with_quota=False)
    assert space.quota["spec"]["hard"]["limits.cpu"] == "0"
    monkeypatch.setattr(reader_pods, "MOST_PAST_QUOTA", 1)
    reader = space.read()
    monkeypatch.setattr(reader_pods, "RAISED_SECONDS", 0.3)
    with pytest.raises(Refused, match="Stop something"):
        space.read()
    assert space.pods == [name_of(reader)] and space.quota["spec"]["hard"]["limits.cpu"] == "0"


def test_a_raise_outlasts_neither_a_crash_nor_a_suspension(lab, monkeypatch):
    space = Space(lab)
    before, reader = space.quota, readers.reader(space.name, "work")
    with monkeypatch.context() as crash:
        crash.setattr(reader_pods, "_put_back", lambda *_: None)
        with reader_pods._room_for(reader, space.access.namespace):
            assert space.quota["spec"]["hard"]["limits.cpu"] == "2100m"
    wait_until(lambda: drift._check_cluster(Client()) or fresh(space.tenant).due_at)
    lab.settle()
    assert (space.quota["spec"], kinds.annotations_of(space.quota)) == (before["spec"], kinds.annotations_of(before))

    with reader_pods._room_for(reader, space.access.namespace):
        assert space.quota["spec"]["hard"]["pods"] == "51"
        tenants.suspend(actor=SHELL, tenant=fresh(space.tenant))
        lab.settle()
    assert space.quota["spec"]["hard"] == before["spec"]["hard"] | {"pods": "0"}


def test_in_a_stopped_namespace_a_reader_runs_and_no_workload_does(lab):
    space = Space(lab)
    lookalike = pod("lookalike") | {"metadata": {"name": "lookalike", "labels": {metadata.VOLUME_READER: "true"}}}
    space.run(lookalike)
    lab.patch(kinds.RESOURCE_QUOTA, "crownlabs-resource-quota", {"spec": {"hard": {"pods": "0"}}}, space.name)
    wait_until(lambda: space.quota["status"]["hard"]["pods"] == "0")
    with pytest.raises(Refused, match="Nothing may run here"):
        wait_until(lambda: reader_pods.remove(space.read()))

    lab.patch(kinds.NAMESPACE, space.name, {"metadata": {"labels": {metadata.STOPPED: "true"}}})
    assert not readers.is_reader(lab.get(kinds.POD, "lookalike", space.name))
    Client().stop_pods(space.name)
    wait_until(lambda: space.quota["status"]["used"]["pods"] == "0")
    lab.cluster.post(kinds.DEPLOYMENT.path(namespace=space.name), deployment("late"))
    wait_until(lambda: "Workloads are stopped" in str(lab.get(kinds.REPLICA_SET, "", space.name)))
    reader = space.read()
    assert readers.is_reader(lab.get(kinds.POD, name_of(reader), space.name))
    Client().stop_pods_but(space.name, [reader])
    assert space.pods == [name_of(reader)]
    Client().stop_pods(space.name)
    assert space.pods == []


def test_a_reader_goes_where_the_volume_is_and_passes_restricted_pod_security(lab, settings):
    space = Space(lab)
    with pytest.raises(NotFound, match="no volume `other`"):
        reader_pods.plan(space.actor, space.access, "other")
    with pytest.raises(Refused, match="not been used yet"):
        reader_pods.plan(space.actor, space.access, "work")

    settings.PORTAL_POD_SECURITY = "restricted"
    lab.patch(kinds.NAMESPACE, space.name, {"metadata": {"labels": {metadata.POD_SECURITY + "enforce": "restricted"}}})
    beside = {"spec": {"nodeName": "node-7", "containers": [{"securityContext": {"runAsUser": 1234}}]}}
    reader_pods.start(space.actor, space.access, reader := readers.reader(space.name, "work", beside))
    live = lab.get(kinds.POD, name_of(reader), space.name)
    assert readers.is_reader(live) and "node-7" in str(live["spec"]["affinity"])
    assert live["spec"]["containers"][0]["securityContext"]["runAsUser"] == 1234
    live["spec"]["volumes"][0]["persistentVolumeClaim"]["readOnly"] = False
    assert not readers.is_reader(live)


def test_the_container_is_the_one_that_kubectl_would_take(lab):
    space, item = Space(lab), pod("two")
    item["metadata"]["annotations"] = {containers.DEFAULT: "second"}
    item["spec"]["containers"].append({"name": "second", "image": "busybox"})
    space.run(item)
    found = containers.find(space.actor, space.access, "two", "")
    assert (found.name, found.names, found.has_started) == ("second", ["main", "second"], False)
    for names, cause in ((("two", "third"), "no container `third`"), (("gone", ""), "`gone` is gone")):
        with pytest.raises(NotFound, match=cause):
            containers.find(space.actor, space.access, *names)
