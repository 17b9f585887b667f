"""Pods and volumes at a real API server, under the portal's own account."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from core.kube import kinds, metadata
from core.kube.kinds import POD
from core.sync.pod_watch import PodWatch
from core.sync.watcher import Watcher
from teaching.usage import recorder
from teaching.usage.models import UsageCursor, UsageGap
from teaching.usage.periods import Period, hours_of
from tests.factories import make_tenant, quota, unique
from tests.servers.lab import leave_claim, pod
from tests.servers.waiting import wait_until
from tests.system.proxy import Proxy
from tests.teaching.assignments.engine.project import Project
from tests.teaching.usage.meter import hours


@pytest.fixture
def watchers(lab, monkeypatch):
    """Makes watchers that follow only pods and quotas, and write every second."""
    monkeypatch.setattr(PodWatch, "seconds", 1)
    monkeypatch.setattr(recorder, "INTERVAL", timedelta(seconds=0.5))
    monkeypatch.setattr(recorder, "HAND_OVER", timedelta(seconds=2.5))
    made = []

    def start():
        made.append(watcher := Watcher())
        watcher._watches = [one for one in watcher._watches if one.kind in (POD, kinds.RESOURCE_QUOTA)]
        assert len(watcher._watches) == 2
        watcher._cache_watches, watcher.addon_watches = [], []
        monkeypatch.setattr(watcher, "_check_soon", lambda *_, **__: None)
        watcher.start()
        return watcher

    yield start
    for watcher in made:
        watcher.stopping.set()


def place(lab, namespace, name, cpu, node="usage-node"):
    """Bound as the scheduler would do it. No kubelet is needed for that."""
    path = POD.path(namespace=namespace)
    wait_until(lambda: lab.cluster.post(path, pod(name, resources={"limits": {"cpu": cpu, "memory": "1Gi"}})))
    if node:
        lab.cluster.post(
            f"{path}/{name}/binding", {"metadata": {"name": name}, "target": {"kind": "Node", "name": node}}
        )
    return f"{path}/{name}"


def until_counted(*watchers):
    """Up to this moment."""
    moment = timezone.now()

    def is_counted():
        for watcher in watchers:
            watcher.check()
        return UsageCursor.objects.filter(until__gte=moment).exists()

    wait_until(is_counted)


def watched_hours():
    cursor = UsageCursor.objects.get()
    return hours_of([(cursor.since, cursor.until)]) - hours_of(Period().gaps)


def test_two_watchers_a_kill_and_an_expired_watch_count_each_watched_second_once(lab, watchers, settings, tmp_path):
    project = Project(lab)
    team, course = project.team("red", project.student()), project.course.workspace
    lab.settle()
    for namespace in (team.namespace, course.namespace):
        assert kinds.labels_of(lab.namespace(namespace.name))[metadata.COURSE] == course.name
    assert kinds.labels_of(lab.namespace(team.namespace.name))[metadata.ASSIGNMENT] == "lab"
    steady = place(lab, team.namespace.name, "steady", "1")
    place(lab, team.namespace.name, "waiting", "500m", node="")

    def is_exact():
        return hours()[course.name] == pytest.approx(watched_hours(), abs=2e-6)

    with Proxy() as proxy:
        direct = lab.cluster.portal_kubeconfig.read_text()
        (tmp_path / "proxied").write_text(direct.replace(lab.cluster.url, proxy.lead_to(lab.cluster)))
        settings.PORTAL_KUBECONFIG = str(tmp_path / "proxied")
        first = watchers()
        until_counted(first)
        second = watchers()
        for _ in range(3):
            until_counted(second, first)
        first.stopping.set()
        until_counted(second)
        assert is_exact() and not UsageGap.objects.exists()

        second.stopping.set()  # and what it has not written is lost, as after a kill
        third = watchers()
        until_counted(third)
        assert is_exact() and UsageGap.objects.count() == 1

        # So young a cluster has no version that is too old, and the proxy gives that answer in its place.
        proxy.refusal, proxy.chance = 410, SimpleNamespace(random=lambda: 0)
        wait_until(lambda: third._listeners[0]._since is None)
        proxy.refusal = 0
        wait_until(lambda: third.check() or UsageGap.objects.count() == 2)
        assert is_exact() and proxy.seen[410]
        third.stopping.set()
    lab.cluster.request("DELETE", steady, {"gracePeriodSeconds": 0})


def test_a_short_pod_and_a_volume_count_and_a_finished_pod_stops_counting(lab, watchers):
    ada = make_tenant(unique("ada"), quota=quota())
    lab.settle()
    watcher, home = watchers(), ada.personal.name
    until_counted(watcher)
    began = timezone.now()
    brief = place(lab, home, "brief", "1")
    lab.cluster.patch(f"{brief}/status", {"status": {"phase": "Succeeded"}})
    lived = hours_of([(began, timezone.now() + timedelta(seconds=1))])
    leave_claim(lab.cluster, home)
    wait_until(lambda: watcher.check() or hours("disk", "tenant"))
    until_counted(watcher)
    used = hours(by="tenant")[ada.name]
    assert 0 < used < lived
    stored = hours("disk")["personal"]
    until_counted(watcher)
    assert hours() == {"personal": used} and hours("disk")["personal"] > stored
