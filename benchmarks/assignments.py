"""Preparing, opening and closing an individual assignment. At the deadline each namespace has one pod, unscheduled."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from statistics import median

from django.db import transaction
from django.utils import timezone

from benchmarks import bare, usage
from benchmarks.bare import Request
from benchmarks.provisioning import Figures, compare, comparison
from benchmarks.report import Report, say
from benchmarks.site import COURSE, QUOTA, WARM_UP, Person, Site, fresh_site, people, wait_quiet, wait_until
from benchmarks.usage import Cost
from core.actor import SHELL
from core.kube import apply, kinds
from core.kube.kinds import Object, name_of, namespace_of
from core.kube.pods import STOP_SECONDS
from core.text import timestamp
from portal.local.control_plane import ControlPlane
from teaching.assignments import changes, manifests, records
from teaching.assignments.models import Assignment, TeamMember
from teaching.assignments.reconciler import states
from tenants import bulk
from tenants.models import Tenant
from workspaces import services as workspaces

TARGETS = {"Preparing": 1.3, "Opening": 1.5, "Closing": 1.5}
ROUNDS = 3  # assignments in one run, on the same servers. A stage takes only seconds, so one of them says little
NOTICE_SECONDS = 8  # from setting a time to that time, so that the edit itself has been synced
SOON = timedelta(minutes=10)
SETTINGS = {"PORTAL_ASSIGNMENT_BUDGET": "cpu=100000,memory=1000Ti,instances=100000"}
TEACHER = people("teacher", 1)[0] | {"workspaces": [{"name": COURSE, "role": "manager"}]}
POD = {"metadata": {"name": "work"}, "spec": {"containers": [{"name": "main", "image": "busybox"}]}}


@dataclass(frozen=True)
class TeamScript:
    namespace: str
    stages: dict[str, list[Request]]


def _request(method: str, path: str, body: Object) -> Request:
    return method, path, json.dumps(body).encode()


def _post(item: Object) -> Request:
    return _request("POST", kinds.BY_NAME[item["kind"]].path(namespace=namespace_of(item)), item)


def _scripts(name: str, students: list[Person]) -> list[TeamScript]:
    """Built in a database in memory, before any clock starts."""
    bare.make_tables()
    with transaction.atomic():
        course = workspaces.create(actor=SHELL, name=COURSE, fields={"prettyName": COURSE, "quota": QUOTA})
        bulk.put_all(actor=SHELL, entries=[TEACHER, *students])
        window = {"opens_at": timezone.now() + SOON, "closes_at": timezone.now() + 2 * SOON}
        assignment = Assignment.objects.create(workspace=course, name=name, title=name, quota=QUOTA, **window)
        rows = Tenant.objects.exclude(name=TEACHER["name"])
        for team in changes.add_teams(assignment, [{"name": one.name, "student_id": one.pk} for one in rows]):
            TeamMember.objects.create(team=team, assignment=assignment, tenant=rows.get(name=team.name))
        made = [_script(state, *window.values()) for state in states.of(assignment.teams.all())]
        transaction.set_rollback(True)
    return made


def _script(before: manifests.TeamState, opens_at: datetime, closes_at: datetime) -> TeamScript:
    team, home = before.team, before.team.namespace.name
    records.issue_serial(team)
    plan, opened = manifests.namespace_plan(before), replace(before, now=opens_at)
    team.closed_at, team.next_serial = closes_at, team.next_serial + 1
    marks = apply.metadata_patch(plan.namespace, manifests.namespace_plan(replace(before, now=closes_at)).namespace)
    closing = [
        _request("DELETE", kinds.ROLE_BINDING.path(manifests.MEMBERS, home), {}),
        _request("PATCH", kinds.NAMESPACE.path(home), marks),
        _request("DELETE", kinds.POD.path(namespace=home), {"gracePeriodSeconds": STOP_SECONDS}),
    ]
    opening = [_post(binding) for binding in opened.member_bindings if binding["subjects"]]
    return TeamScript(home, dict(zip(TARGETS, (list(map(_post, plan.objects)), opening, closing), strict=True)))


def _start_pods(cluster: ControlPlane, namespaces: list[str]) -> None:
    for name in namespaces:
        url = cluster.url + kinds.POD.path(namespace=name)
        wait_until(lambda url=url: cluster.session.post(url, json=POD, timeout=60).ok)  # type: ignore[misc]


def _send(servers: bare.Bare, scripts: list[TeamScript]) -> dict[str, Cost]:
    costs = {}
    for stage in TARGETS:
        if stage == "Closing":
            _start_pods(servers.cluster, [script.namespace for script in scripts])
        wait_quiet(servers.processes)
        with servers.connected() as send, usage.timed(servers.processes) as costs[stage]:
            send([script.stages[stage] for script in scripts])
    return costs


def _bare(students: list[Person]) -> list[dict[str, Cost]]:
    with bare.fresh_servers() as servers:
        servers.create(bare.scripts([TEACHER, *students]))
        _send(servers, _scripts("warm", students[:WARM_UP]))
        return [_send(servers, _scripts(f"lab{number}", students)) for number in range(ROUNDS)]


def _run(site: Site, name: str, count: int) -> dict[str, Cost]:
    path = f"workspaces/{COURSE}/assignments/"
    teams = f"assignments_team WHERE assignment_id = (SELECT id FROM assignments_assignment WHERE name = '{name}')"

    def all_have(condition: str) -> bool:
        return site.one(f"SELECT count(*) FROM {teams} AND {condition}") == count

    def at_a_time(field: str, is_complete: Callable[[], bool]) -> Cost:
        wait_quiet(site.processes)
        moment = math.ceil(time.time()) + NOTICE_SECONDS
        site.api("PATCH", f"{path}{name}/", {field: timestamp(datetime.fromtimestamp(moment, UTC))})
        time.sleep(max(moment - time.time(), 0))
        with usage.timed(site.processes) as cost:
            wait_until(is_complete)
        cost.seconds = time.time() - moment
        return cost

    window = {"opensAt": timestamp(timezone.now() + SOON), "closesAt": timestamp(timezone.now() + 6 * SOON)}
    wait_quiet(site.processes)
    with usage.timed(site.processes) as preparing:
        site.api("POST", path, {"name": name, "title": name, "quota": QUOTA, "individual": True, **window})
        wait_until(lambda: all_have("synced_generation > 0"))
    opening = at_a_time("opensAt", lambda: all_have("opened_at IS NOT NULL"))
    bindings = site.listed(kinds.ROLE_BINDING.path())
    namespaces = [namespace_of(one) for one in bindings if name_of(one) == manifests.MEMBERS]
    assert len(namespaces) == count
    _start_pods(site.cluster, namespaces)
    closing = at_a_time(
        "closesAt", lambda: all_have("closed_at IS NOT NULL") and not site.listed("/api/v1/pods?limit=1")
    )
    assert manifests.MEMBERS not in map(name_of, site.listed(kinds.ROLE_BINDING.path()))
    wait_until(lambda: all_have("due_at IS NULL"))  # or the second look for pods would count for the next round
    return dict(zip(TARGETS, (preparing, opening, closing), strict=True))


def _portal(students: list[Person]) -> list[dict[str, Cost]]:
    with fresh_site(settings=SETTINGS) as site:
        site.add([TEACHER, *students[:WARM_UP]])
        site.wait_synced()
        _run(site, "warm", len(students[:WARM_UP]))
        site.add(students[WARM_UP:])
        site.wait_synced()
        site.database.execute("ANALYZE")  # as autovacuum does within a minute of the import
        return [_run(site, f"lab{number}", len(students)) for number in range(ROUNDS)]


def measure(report: Report) -> None:
    figures: Figures = defaultdict(list)
    students = people("s", report.teams)
    for _ in range(report.runs):
        for theirs, ours in zip(_bare(students), _portal(students), strict=True):
            for stage in TARGETS:
                say(f"{stage}, bare: {theirs[stage]}\n{stage}, portal: {ours[stage]}")
                compare(figures, stage, ours[stage], theirs[stage])
    for stage, limit in TARGETS.items():
        what = f"{stage} {report.teams} individual namespaces"
        report.add(what, median(figures[stage]), limit, "x bare", comparison(figures, stage))
