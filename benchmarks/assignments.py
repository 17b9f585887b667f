"""Preparing, opening and closing an individual assignment. At the deadline each namespace has one pod, unscheduled."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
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
from portal.local.process import Process
from teaching.assignments import changes, manifests, records
from teaching.assignments.models import Assignment, TeamMember
from teaching.assignments.reconciler import states
from tenants import bulk
from tenants.models import Tenant
from workspaces import services as workspaces

TARGETS = {"Preparing": 1.3, "Opening": 1.5, "Closing": 1.5}
ROUNDS = 4  # assignments in one run, on the same servers. A stage takes only seconds, so one of them says little
NOTICE_SECONDS = 8  # from setting a time to that time, so that the edit itself has been synced
SOON = timedelta(minutes=10)
SETTINGS = {"PORTAL_ASSIGNMENT_BUDGET": "cpu=100000,memory=1000Ti,instances=100000"}
TEACHER = people("teacher", 1)[0] | {"workspaces": [{"name": COURSE, "role": "manager"}]}
POD = {"metadata": {"name": "work"}, "spec": {"containers": [{"name": "main", "image": "busybox"}]}}

Processes = Mapping[str, Process]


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


def _bare(servers: bare.Bare, name: str, students: list[Person], everyone: Processes) -> Iterator[Cost]:
    """One assignment, a stage at a time."""
    scripts = _scripts(name, students)
    for stage in TARGETS:
        if stage == "Closing":
            _start_pods(servers.cluster, [script.namespace for script in scripts])
        wait_quiet(everyone)
        with servers.connected() as send, usage.timed(servers.processes) as cost:
            send([script.stages[stage] for script in scripts])
        yield cost


def _portal(site: Site, name: str, count: int, everyone: Processes) -> Iterator[Cost]:
    """The same by the portal."""
    path = f"workspaces/{COURSE}/assignments/"
    teams = f"assignments_team WHERE assignment_id = (SELECT id FROM assignments_assignment WHERE name = '{name}')"

    def all_have(condition: str) -> bool:
        """It stops at the first that has not, since the poll shares the processor with what it measures."""
        return not site.one(f"SELECT 1 FROM {teams} AND NOT ({condition}) LIMIT 1")

    def at_a_time(field: str, is_complete: Callable[[], bool]) -> Cost:
        wait_quiet(everyone)
        moment = math.ceil(time.time()) + NOTICE_SECONDS
        site.api("PATCH", f"{path}{name}/", {field: timestamp(datetime.fromtimestamp(moment, UTC))})
        time.sleep(max(moment - time.time(), 0))
        with usage.timed(site.processes) as cost:
            wait_until(is_complete)
        cost.seconds = time.time() - moment
        return cost

    window = {"opensAt": timestamp(timezone.now() + SOON), "closesAt": timestamp(timezone.now() + 6 * SOON)}
    wait_quiet(everyone)
    with usage.timed(site.processes) as preparing:
        site.api("POST", path, {"name": name, "title": name, "quota": QUOTA, "individual": True, **window})
        wait_until(lambda: all_have("synced_generation > 0"))
    assert site.one(f"SELECT count(*) FROM {teams} AND synced_generation > 0") == count
    yield preparing
    yield at_a_time("opensAt", lambda: all_have("opened_at IS NOT NULL"))
    bindings = site.listed(kinds.ROLE_BINDING.path())
    namespaces = [namespace_of(one) for one in bindings if name_of(one) == manifests.MEMBERS]
    assert len(namespaces) == count
    _start_pods(site.cluster, namespaces)
    closing = at_a_time(
        "closesAt", lambda: all_have("closed_at IS NOT NULL") and not site.listed("/api/v1/pods?limit=1")
    )
    assert manifests.MEMBERS not in map(name_of, site.listed(kinds.ROLE_BINDING.path()))
    wait_until(lambda: all_have("due_at IS NULL"))  # or the second look for pods would count for the next round
    yield closing


def _run(figures: Figures, students: list[Person]) -> None:
    """The sides take turns at each stage, since the machine's speed changes within a minute."""
    with bare.fresh_servers() as servers, fresh_site(settings=SETTINGS) as site:
        everyone = site.processes | {f"bare {name}": process for name, process in servers.processes.items()}
        servers.create(bare.scripts([TEACHER, *students]))
        site.add([TEACHER, *(few := students[:WARM_UP])])
        site.wait_synced()
        list(zip(_bare(servers, "warm", few, everyone), _portal(site, "warm", len(few), everyone), strict=True))
        site.add(students[WARM_UP:])
        site.wait_synced()
        site.database.execute("ANALYZE")  # as autovacuum does within a minute of the import
        for number in range(ROUNDS):
            name = f"lab{number}"
            sides = {
                "bare": _bare(servers, name, students, everyone),
                "portal": _portal(site, name, len(students), everyone),
            }
            for stage in TARGETS:
                costs = {side: next(sides[side]) for side in sorted(sides, reverse=bool(number % 2))}
                say(f"{stage}, bare: {costs['bare']}\n{stage}, portal: {costs['portal']}")
                compare(figures, stage, costs["portal"], costs["bare"])


def measure(report: Report) -> None:
    figures: Figures = defaultdict(list)
    for _ in range(report.runs):
        _run(figures, people("s", report.teams))
    for stage, limit in TARGETS.items():
        what = f"{stage} {report.teams} individual namespaces"
        report.add(what, median(figures[stage]), limit, "x bare", comparison(figures, stage))
