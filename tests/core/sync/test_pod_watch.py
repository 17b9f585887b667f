"""Add-ons get their pods, and what the watcher caches, from the watcher's own watches."""

import threading

from addons.apps.reconciler.instances import InstanceReconciler
from core.kube import manifests, metadata
from core.kube.kinds import POD, ROLE_BINDING, labels_of, name_of
from core.kube.rest import KubeError
from core.sync.addon_watch import AddonWatch
from core.sync.pod_watch import PodWatch
from core.sync.reconcilers import Reconciler
from core.sync.watcher import Watcher
from teaching.usage.timeline import Timeline
from tests.factories import unique
from tests.servers.lab import pod
from tests.servers.waiting import wait_until


class Listening(Reconciler):
    def __init__(self, label):
        self.label, self.resyncs, self.noticed = label, 0, []

    def watched(self):
        return {POD: {"labelSelector": self.label}}

    def resync(self, client):
        self.resyncs += 1

    def notice(self, kind, item, *, deleted):
        self.noticed.append((name_of(item), labels_of(item)[self.label], deleted))


def test_an_addon_hears_of_pods_with_its_label_as_a_watch_of_its_own_would_tell_it(lab):
    label, watcher = unique("example.org/mine"), Watcher()
    [watch] = (one for one in watcher._watches if one.kind is POD)
    listening = Listening(label)
    watch.listeners = [addon := AddonWatch(listening, watcher.stopping)]
    path, names = POD.path(namespace="default"), [unique("pod") for _ in range(3)]

    def make(name, **labels):
        wait_until(lambda: lab.cluster.post(path, pod(name) | {"metadata": {"name": name, "labels": labels}}))

    make(names[0], **{label: "old"})
    watch.start()
    try:
        wait_until(lambda: addon.deliver() or listening.resyncs)
        make(names[1])
        make(names[2], **{label: "new"})
        lab.cluster.patch(f"{path}/{names[0]}", {"metadata": {"labels": {label: None}}})
        wait_until(lambda: addon.deliver() or (names[0], "old", True) in listening.noticed)
        assert set(listening.noticed) == {(names[2], "new", False), (names[0], "old", True)} and not addon.watches
    finally:
        watcher.stopping.set()
        for name in names:
            lab.cluster.request("DELETE", f"{path}/{name}")


def test_apps_hear_of_bindings_through_the_one_watch_on_them(lab):
    watcher, name, path = Watcher(), unique("binding"), ROLE_BINDING.path(namespace="default")
    [watch] = (one for one in watcher._watches if one.kind is ROLE_BINDING)
    [addon] = (one for one in watcher.addon_watches if isinstance(one.reconciler, InstanceReconciler))
    addon.reconciler = listening = Listening(metadata.CROWNLABS_MANAGED_BY)
    binding = ROLE_BINDING.new(name, "default", labels={listening.label: "test"}, roleRef=manifests.role_ref("view"))
    lab.cluster.post(path, binding)
    watch.start()
    try:
        wait_until(lambda: addon.deliver() or listening.resyncs)
        lab.cluster.request("DELETE", f"{path}/{name}")
        wait_until(lambda: addon.deliver() or (name, "test", True) in listening.noticed)
        assert (name, "test", False) not in listening.noticed and not watcher.cache.get(ROLE_BINDING, name, "default")
    finally:
        watcher.stopping.set()


def test_a_pod_that_one_listener_cannot_read_still_reaches_the_others(caplog):
    listening, stopping = Listening("mine"), threading.Event()
    addon = AddonWatch(listening, stopping)
    without_spec = {"metadata": {"name": "odd", "namespace": "home", "uid": "1", "labels": {"mine": "yes"}}}
    PodWatch([Timeline(), addon], stopping).see(without_spec, deleted=False)
    addon.deliver()
    assert listening.noticed == [("odd", "yes", False)] and "Skipped pod home/odd" in caplog.text


def test_a_forbidden_watch_is_reported_and_seldom_tried_again():
    watch = PodWatch([], threading.Event())
    assert [watch._pause_after(KubeError(f"status {status}", status)) for status in (410, 500, 403)] == [0.1, 2, 60]
    assert watch.error == "status 403"
