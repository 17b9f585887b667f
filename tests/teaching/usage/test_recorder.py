"""The arithmetic, and what counts for whom."""

import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta

import pytest
from django.db.models import Sum
from django.utils import timezone

from addons.apps.models import AppInstance
from core.kube import metadata
from core.quota import GPU, STORAGE, is_gpu
from core.sync.models import ManagedNamespace
from teaching.usage import gpus, reports, volumes
from teaching.usage.access import UsageScope
from teaching.usage.models import WHOLE_SITE, GpuPod, TenantDay, TenantMonth, UsageCursor, UsageGap, WorkspaceDay
from teaching.usage.recorder import UsageRecorder
from teaching.usage.timeline import ReservedPod, hours_by_day, start_of
from tenants.enrolment.models import Membership
from tests.addons.apps.factories import DOMAIN, make_app, make_running
from tests.addons.pools.factories import make_claim, make_pool
from tests.factories import make_person, make_workspace, quota
from tests.teaching.assignments.engine.project import Project, in_minutes
from tests.teaching.usage.meter import Meter, as_if_reconciled, bound_pod, days_ago, hours


@pytest.fixture
def ada(db):
    return make_person("ada").tenant


@pytest.mark.parametrize(
    ("zone", "day", "length"),
    [
        ("Europe/Rome", date(2026, 3, 29), 23),
        ("Europe/Rome", date(2026, 10, 25), 25),
        ("America/Santiago", date(2026, 9, 6), 23),  # it has no midnight
        ("America/Havana", date(2026, 11, 1), 25),  # it has two
        ("Asia/Kathmandu", date(2026, 1, 1), 24),
    ],
)
def test_a_day_is_as_long_as_the_sites_clock_makes_it(settings, zone, day, length):
    settings.TIME_ZONE = zone
    before, after = day - timedelta(days=1), day + timedelta(days=1)
    found = hours_by_day(start_of(day) - timedelta(hours=2), start_of(after) + timedelta(hours=1))
    assert list(found) == [(before, 2), (day, length), (after, 1)]


def test_a_pod_reserves_what_the_scheduler_keeps_for_it_and_only_on_a_node():
    pod = bound_pod("home", **{GPU: "2", "hugepages-2Mi": "512Mi"})
    sidecar = {"name": "side", "restartPolicy": "Always", "resources": {"requests": {"cpu": "500m"}}}
    pod["spec"]["initContainers"] = [sidecar, {"name": "first", "resources": {"requests": {"memory": "3Gi"}}}]
    assert dict(ReservedPod.of(pod).amounts) == {"cpu": 1.5, "memory": 3, GPU: 2, "hugepages-2Mi": 0.5}
    idle = [
        bound_pod("home", node="", phase="Pending"),
        *(bound_pod("home", phase=end) for end in ("Succeeded", "Failed")),
    ]
    assert [ReservedPod.of(one) for one in (*idle, bound_pod("home", cpu="1e999"))] == [None] * 4


def test_which_resources_are_gpus():
    names = [GPU, "amd.com/gpu", "nvidia.com/gpu.shared", "nvidia.com/mig-1g.5gb", "gpu.intel.com/xe"]
    others = ["nvidia.com/gpumem", "gpu.intel.com/millicores", "hugepages-2Mi", "example.org/fpga"]
    assert list(filter(is_gpu, names + others)) == names


def test_a_short_pod_and_a_resize_count_for_exactly_their_time(ada):
    meter, brief, growing = Meter(), bound_pod(ada.personal, cpu="360"), bound_pod(ada.sandbox)
    meter.see(brief, growing, bound_pod("kube-system", cpu="99"))
    meter.watch(seconds=2)
    meter.see(brief, deleted=True)
    meter.watch(seconds=3598)
    growing["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "3"
    meter.run(growing)
    assert hours() == {"personal": 4.2} and hours(by="tenant") == {"ada": 4.2}


def test_a_namespace_that_is_only_reserved_counts_for_nobody(ada):
    meter = Meter()
    meter.see(bound_pod(ada.personal))
    meter.watch(hours=1)
    meter.recorder.finish()
    assert hours() == {} and UsageCursor.objects.get().until == meter.now


def test_an_app_counts_for_its_course_and_a_forged_or_stale_label_does_not(db, settings):
    settings.PORTAL_APPS_DOMAIN = DOMAIN
    physics, art = (make_workspace(name, quota=quota("4", "8Gi", 2)) for name in ("physics", "art"))
    ada, bob = (make_person(name, {"physics": "user", "art": "user"}) for name in ("ada", "bob"))
    app, other = make_app(physics), make_app(art)
    instance, meter = make_running(ada, app), Meter()

    def like(app, person, cpu, name=""):
        labels = {metadata.APP: app.object_name, metadata.COURSE: "art"}
        return bound_pod(person.tenant.personal, name or f"{app.object_name}-1", labels, cpu=cpu)

    meter.run(like(app, ada, "1"), like(other, ada, "10"), like(app, ada, "100", "mine"), like(app, bob, "1000"))
    assert hours() == {"physics": 1, "personal": 1110}
    AppInstance.objects.filter(pk=instance.pk).update(stopped_at=meter.now - timedelta(minutes=2))
    meter.run()
    assert hours() == {"physics": 1, "personal": 2221}


def test_a_copy_of_a_running_apps_pod_is_personal_and_its_teacher_does_not_see_it(db, settings):
    settings.PORTAL_APPS_DOMAIN = DOMAIN
    physics, meter = make_workspace("physics", quota=quota("4", "8Gi", 2)), Meter()
    ada = make_person("ada", {"physics": "user"})
    app = make_running(ada, make_app(physics), started_at=meter.now)
    names = (app.pod, f"{app.name}-copy")
    meter.run(*(bound_pod(ada.tenant.personal, name, {metadata.APP: app.name}, **{GPU: "1"}) for name in names))
    assert hours() == {"physics": 1, "personal": 1}
    assert [pod.name for pod in GpuPod.objects.filter(workspace_id=physics.pk)] == [app.pod]


def test_a_pool_counts_for_its_course_and_a_claimed_server_also_for_its_holder(db):
    physics = make_workspace("physics")
    ada, meter = make_person("ada", {"physics": "user"}), Meter()
    name = make_claim(make_pool(physics), ada).server_name
    server = bound_pod(physics.namespace, name, **{GPU: "1"})
    meter.run(server)
    server["metadata"]["labels"] = {metadata.CLAIMED: "true"}
    meter.run(server, hours=2)
    assert (hours(), hours(by="tenant")) == ({"physics": 3}, {"ada": 2})
    assert gpus.use_of([ada.tenant.pk], days_ago(5)) == {ada.tenant.pk: gpus.GpuUse(2, 1)}


def test_a_team_counts_once_and_is_divided_among_its_members(db):
    project, meter = Project(), Meter()
    ada, bob, eve = (project.student(name) for name in ("ada", "bob", "eve"))
    teams = project.team("red", ada, bob), project.team("empty"), project.team("own", eve, student_id=eve.pk)
    meter.run(*(bound_pod(team.namespace, cpu=cpu, **{GPU: "1"}) for team, cpu in zip(teams, "421", strict=True)))
    assert hours() == {project.course.workspace.name: 7}
    assert hours(by="tenant") == {ada.name: 2, bob.name: 2, eve.name: 1}
    assert WorkspaceDay.objects.get(workspace_id=WHOLE_SITE, resource="").cpu_hours == 7
    assert gpus.use_of([ada.pk, eve.pk], days_ago(5)) == {ada.pk: gpus.GpuUse(), eve.pk: gpus.GpuUse(1, 1)}


def gpu_pods_of(tenant):
    return [pod.name for pod in reports.gpu_pods(UsageScope(tenant=tenant.pk))]


def test_someone_who_has_left_the_course_neither_shares_their_teams_hours_nor_sees_its_pods(db):
    project, meter = Project(), Meter()
    ada, bob = project.student("ada"), project.student("bob")
    meter.run(bound_pod(project.team("red", ada, bob).namespace, **{GPU: "1"}))
    Membership.objects.filter(tenant=bob).delete()
    meter.run()
    assert hours(by="tenant") == {ada.name: 1.5, bob.name: 0.5}
    assert (gpu_pods_of(ada), gpu_pods_of(bob)) == (["job"], [])


def test_a_student_sees_no_pod_of_an_assignment_before_it_opens(db):
    project = Project(opens_at=in_minutes(60))
    ada = project.student()
    Meter().run(bound_pod(project.team("own", ada, student_id=ada.pk).namespace, "the-question", **{GPU: "1"}))
    assert gpu_pods_of(ada) == []
    project.change(opens_at=None)
    assert gpu_pods_of(ada) == ["the-question"]


def test_a_pod_with_a_gpu_is_listed_while_it_holds_it(ada):
    meter, pod = Meter(), bound_pod(ada.personal, "training", **{GPU: "2"})
    pod["status"]["conditions"] = [{"type": "PodScheduled", "lastTransitionTime": "2021-02-03T04:05:06Z"}]
    meter.run(pod, bound_pod(ada.personal))
    since = datetime(2021, 2, 3, 4, 5, 6, tzinfo=UTC)
    assert list(GpuPod.objects.values_list("name", "tenant", "gpus", "since")) == [("training", ada.pk, 2, since)]
    meter.see(pod, deleted=True)
    meter.run()
    assert not GpuPod.objects.exists() and hours(GPU) == {"personal": 2}


def set_storage(namespace, size, at):
    ManagedNamespace.objects.filter(pk=namespace.pk).update(used={STORAGE: size})
    volumes.note_changes([namespace.pk], at)


def test_storage_goes_on_while_nothing_runs_but_not_through_a_gap(db, settings):
    settings.PORTAL_APPS_DOMAIN = DOMAIN
    physics = make_workspace("physics", quota=quota("4", "8Gi", 2))
    ada, meter = make_person("ada", {"physics": "user"}), Meter()
    make_running(ada, make_app(physics), home_size=5 * 2**30, stopped_at=meter.now)
    home = ada.tenant.personal
    ManagedNamespace.objects.filter(pk=home.pk).update(used={STORAGE: "7Gi"})  # from before the first write
    meter.run(hours=2)
    assert hours("disk") == {"physics": 10, "personal": 4}
    meter.now += timedelta(hours=5)
    meter.restart()
    set_storage(home, "3Gi", meter.now + timedelta(hours=1))
    meter.run(hours=2)
    assert hours("disk") == {"physics": 18, "personal": 6}
    set_storage(home, "0", meter.now)
    meter.run()
    assert hours("disk", "tenant") == {"ada": 24} and not volumes.DiskReservation.objects.exists()


def test_an_idle_write_takes_only_some_volumes_and_the_rest_lose_nothing(
    db, monkeypatch, django_assert_max_num_queries
):
    monkeypatch.setattr(volumes, "IN_TURN", 2)
    people, meter = [make_person(f"s{number}").tenant for number in range(6)], Meter()
    for tenant in people:
        set_storage(tenant.personal, "1Gi", meter.now)
    meter.run()
    meter.watch(hours=1)
    with django_assert_max_num_queries(22):
        meter.recorder.finish()
    assert sorted(hours("disk", "tenant").values()) == [1, 1, 1, 1, 2, 2]
    meter.run()
    meter.run()
    assert sorted(hours("disk", "tenant").values()) == [2, 2, 3, 3, 4, 4]


def test_a_write_that_breaks_off_leaves_nothing_and_is_made_up_for(ada, monkeypatch):
    meter = Meter()
    meter.run(bound_pod(ada.personal))
    with monkeypatch.context() as broken:
        broken.setattr("teaching.usage.recorder.close_old_connections", lambda: None)
        broken.setattr(UsageCursor, "save", lambda *_, **__: 1 / 0)
        meter.run()
    assert hours() == {"personal": 1}
    meter.run()
    assert hours() == {"personal": 3} and not UsageGap.objects.exists()


def test_lists_that_no_watch_follows_pile_up_nothing(ada):
    meter, pod = Meter(), bound_pod(ada.personal)
    for _ in range(5):
        meter.recorder.forget_pods()
        meter.see(pod)
        meter.now += timedelta(seconds=2)
        meter.recorder.listed_pods()
    meter.watch(hours=1)
    assert len(meter.recorder.observation().stays) == 1
    meter.run()
    assert hours() == {"personal": 2}


def test_a_pod_that_asks_for_absurdly_many_gpus_holds_up_no_write(ada):
    Meter().run(bound_pod(ada.personal, **{GPU: "1e30"}))
    assert hours() == {"personal": 1}


def test_a_watcher_that_was_frozen_leaves_a_gap(ada):
    meter = Meter()
    meter.run(bound_pod(ada.personal))
    frozen = meter.now
    meter.now += timedelta(hours=2)
    meter.recorder.heard()
    meter.run()
    assert hours() == {"personal": 2}
    assert list(UsageGap.objects.values_list("since", "until")) == [(frozen, frozen + timedelta(hours=2))]


def test_what_was_watched_before_a_freeze_outlasts_the_list_that_follows(ada):
    meter = Meter()
    meter.see(bound_pod(ada.personal))
    meter.watch(hours=1)
    meter.now += timedelta(hours=2)
    meter.recorder.heard()
    meter.relist()
    meter.run()
    assert hours() == {"personal": 1}


def test_a_cursor_that_is_set_back_under_a_running_watcher_leaves_a_gap(ada):
    meter = Meter()
    meter.run()
    backup = meter.now
    meter.run(hours=2)
    UsageCursor.objects.update(until=backup)
    meter.run()
    assert list(UsageGap.objects.values_list("since", "until")) == [(backup, backup + timedelta(hours=2))]


def test_a_new_watcher_lets_the_old_one_write_first(ada):
    old, pod = Meter(), bound_pod(ada.personal)
    old.run(pod)
    old.watch(seconds=10)
    new = Meter(old.now)
    new.see(pod)
    for meter, seconds in ((new, 30), (old, 35), (new, 3560)):
        meter.watch(seconds=seconds)
        meter.recorder.deliver()
    assert hours() == {"personal": 2} and not UsageGap.objects.exists()


@pytest.mark.parametrize("seed", range(3))
def test_whatever_befalls_two_watchers_each_second_is_counted_once_or_is_a_gap(ada, settings, seed):
    settings.TIME_ZONE = "Europe/Rome"
    chance, now = random.Random(seed), datetime(2026, 3, 31, 21, 45, tzinfo=UTC)  # before a month's last midnight
    as_if_reconciled()
    set_storage(ada.personal, "1Gi", now)
    running, cores, watchers = {}, {}, [None, None]

    def connect(watcher):
        watcher.forget_pods()
        for pod in running.values():
            watcher.see_pod(pod, deleted=False)
        watcher.listed_pods()
        return watcher

    def tell(pod, deleted):
        for watcher in filter(None, watchers):
            watcher.see_pod(pod, deleted=deleted)

    for step in range(130):
        index, dice = chance.randrange(2), chance.random()
        if not watchers[index]:
            watchers[index] = connect(UsageRecorder(lambda: now)) if dice < 0.25 else None  # noqa: B023
        elif dice < 0.2:
            if dice < 0.08:
                watchers[index].finish()
            watchers[index] = None
        elif dice < 0.3:
            connect(watchers[index])
        if running and chance.random() < 0.4:
            tell(running.pop(chance.choice(sorted(running))), True)
        if chance.random() < 0.5:
            running[step] = bound_pod(ada.personal, cpu=str(chance.randint(1, 9)))
            tell(running[step], False)
        held = sum(dict(ReservedPod.of(pod).amounts)["cpu"] for pod in running.values())
        for _ in range(chance.randint(1, 28)):
            cores[now], now = held, now + timedelta(seconds=1)
        for watcher in chance.sample(watchers, 2):
            if watcher:
                watcher.heard()
                watcher.deliver()

    cursor, gaps = UsageCursor.objects.get(), list(UsageGap.objects.values_list("since", "until"))
    cpu, disk = Counter(), Counter()
    for second, held in cores.items():
        if cursor.since <= second < cursor.until and not any(since <= second < until for since, until in gaps):
            cpu[timezone.localdate(second)] += held / 3600
            disk[timezone.localdate(second)] += 1 / 3600
    assert gaps and len(cpu) == 2
    for column, expected in (("cpu_hours", cpu), ("disk_gib_hours", disk)):
        assert dict(TenantDay.objects.values_list("day", column)) == pytest.approx(expected)
        assert dict(WorkspaceDay.objects.filter(workspace_id=WHOLE_SITE).values_list("day", column)) == pytest.approx(
            expected
        )
        assert TenantMonth.objects.aggregate(all=Sum(column))["all"] == pytest.approx(expected.total())
