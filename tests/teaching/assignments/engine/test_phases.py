"""Who may do what in a team's namespace, from before the opening to after the deadline."""

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.kube import kinds, metadata, readers
from core.kube.client import Client
from core.kube.rest import RestClient
from core.sync import engine, queue
from teaching.assignments import manifests
from teaching.assignments.models import Assignment, KeptPod, Team
from teaching.assignments.reconciler import batches, namespace
from tenants import services as tenants
from tenants.credentials import services as credentials
from tenants.enrolment import services as enrolment
from tests.factories import fresh, make_tenant, quota, unique
from tests.servers.lab import deployment, pod
from tests.servers.waiting import wait_until
from tests.teaching.assignments.engine.project import Project, in_minutes, stored


@pytest.fixture
def requests(monkeypatch):
    """The portal's own, as "METHOD resource", without those for the assignment's record."""
    sent, send = [], RestClient._send

    def noting(self, method, path, body, query):
        parts = path.partition("/namespaces")[2].split("/")
        if "/team-" in path or (path.endswith("/namespaces") and body and kinds.name_of(body).startswith("team-")):
            sent.append(f"{method} {parts[2] if len(parts) > 2 else 'namespaces'}")
        return send(self, method, path, body, query)

    monkeypatch.setattr(RestClient, "_send", noting)
    return sent


def test_from_before_the_opening_to_marking(lab):
    project = Project(lab, opens_at=in_minutes(600), closes_at=in_minutes(700))
    ada, bob, helper, teacher = project.student(), project.student(), project.student(role="assistant"), project.teacher
    red, _ = project.team("red", ada), project.team("blue", bob)
    home = red.namespace.name
    project.expect(red, {ada: "", bob: "", helper: "write", teacher: "write"})
    assert stored(red).due_at == project.assignment.opens_at - manifests.WARM_UP

    project.makes(teacher, red, kinds.DEPLOYMENT, deployment("web"))
    sets = kinds.REPLICA_SET.path(namespace=home)
    wait_until(lambda: "stopped" in lab.cluster.get(sets)["items"][0]["status"]["conditions"][0]["message"])
    wait_until(lambda: Client().wake_workloads(home) or metadata.WOKEN_AT in str(lab.cluster.get(sets)))
    project.change(opens_at=in_minutes(-1))
    project.expect(red, {ada: "write", bob: "", helper: "write"})
    wait_until(lambda: project.pods(red) == ["web"])
    assert stored(red).opened_at and not stored(red).closed_at and lab.plan() == []

    work, before = lab.leave_work(home), timezone.now()
    project.makes(ada, red, kinds.POD, pod("bare", args=["tr", "\0", "x"]))  # which PostgreSQL's JSON cannot hold
    project.change(closes_at=in_minutes(0))
    project.expect(red, {ada: "read", bob: "", teacher: "write"})
    assert before < stored(red).closed_at < timezone.now()
    assert project.pods(red) == [] and work() and KeptPod.objects.filter(team=red).count() == 2
    assert KeptPod.objects.get(name="bare").manifest["spec"]["containers"][0]["args"] == ["tr", "\ufffd", "x"]
    assert lab.may(ada.username, "get", "pods", home, subresource="log")
    assert not lab.may(ada.username, "get", "secrets", home)
    doors = [("pods", name) for name in ("exec", "attach", "portforward", "proxy")] + [("services", "proxy")]
    for verb in ("get", "create"):
        assert not [door for door in doors if lab.may(ada.username, verb, door[0], home, subresource=door[1])]

    project.makes(teacher, red, kinds.POD, readers.reader(home, "work"))
    Team.objects.update(written={})
    project.change()
    lab.settle()
    assert project.pods(red) == ["volume"]

    closed_at = stored(red).closed_at
    project.change(red, marking_until=in_minutes(30))
    project.expect(red, {ada: "read"})
    wait_until(lambda: project.pods(red) == ["volume", "web"])
    assert (stored(red).closed_at, stored(red).due_at) == (closed_at, stored(red).marking_until)
    project.change(red, marking_until=in_minutes(0))
    lab.settle()
    assert project.pods(red) == ["volume"]


def test_a_trial_run_by_staff_does_not_outlast_the_deadline(lab):
    project = Project(lab, opens_at=in_minutes(30), closes_at=in_minutes(90))
    ada = project.student()
    red = project.team("red", ada, marking_until=in_minutes(120))
    lab.settle()
    project.change(opens_at=in_minutes(-1))
    lab.settle()
    project.makes(ada, red, kinds.POD, pod("shell"))
    project.change(closes_at=in_minutes(0))
    lab.settle()
    assert project.pods(red) == [] and lab.plan() == []


def test_an_extension_holds_for_its_team_alone_and_can_reopen_it(lab):
    project = Project(lab, closes_at=in_minutes(60))
    ada, bob = project.student(), project.student()
    red, blue = project.team("red", ada, closes_at=in_minutes(120)), project.team("blue", bob)
    lab.settle()
    project.change(closes_at=in_minutes(-1))
    project.expect(red, {ada: "write"})
    project.expect(blue, {bob: "read"})
    assert stored(red).due_at == red.closes_at and not stored(red).closed_at

    project.change(blue, closes_at=in_minutes(30))
    project.expect(blue, {bob: "write"})
    assert not stored(blue).closed_at and metadata.STOPPED not in kinds.labels_of(lab.namespace(blue.namespace.name))
    actions = AuditEntry.objects.filter(kind="team", name=blue.key).values_list("action", flat=True)
    assert list(actions) == ["reopen", "close"]


def test_access_follows_people_for_both_kinds_of_kubeconfig(lab, settings):
    settings.PORTAL_CLUSTER_URL, settings.PORTAL_CLUSTER_OIDC_ISSUER = lab.cluster.url, "https://keycloak.example.org"
    project = Project(lab)
    ada, helper, course = project.student(), project.student(role="assistant"), project.course.workspace
    red, blue = project.team("red", ada), project.team("blue")
    lab.settle()
    work = lab.leave_work(red.namespace.name)
    account = f"system:serviceaccount:{settings.PORTAL_TOKEN_NAMESPACE}:{credentials.open_account(SHELL, ada)}"
    project.expect(red, {ada: "write", account: "write"})
    for config in (credentials.download, credentials.issue_token):
        assert red.namespace.name in [one["name"] for one in config(actor=SHELL, tenant=fresh(ada))["contexts"]]

    project.put(ada, blue)
    project.expect(red, {ada: "", account: ""})
    project.expect(blue, {ada: "write", account: "write"})

    project.makes(ada, blue, kinds.POD, pod("miner"))
    tenants.suspend(actor=SHELL, tenant=ada, reason="Demo")
    project.expect(blue, {ada: "", account: "", helper: "write"})
    assert project.pods(blue) == []
    tenants.resume(actor=SHELL, tenant=ada)
    project.expect(blue, {ada: "write", account: ""})

    for person in (ada, helper):
        enrolment.remove(actor=SHELL, tenant=person, workspace_name=course.name)
    newcomer = project.student(role="manager")
    project.expect(blue, {ada: "", helper: "", newcomer: "write"})
    assert work() and lab.plan() == []


def test_preparing_opening_and_closing_read_only_the_pods(lab, requests):
    project = Project(lab, opens_at=in_minutes(5))
    red = project.team("red", project.student())
    lab.settle()
    assert {one.split()[0] for one in requests} == {"POST"} and len(requests) == 6
    wait_until(lambda: lab.look() or stored(red).namespace.used.get("count/serviceaccounts") == "1")

    def after(**fields):
        requests.clear()
        project.change(**fields)
        lab.settle()
        return requests

    assert after(title="Renamed") == []
    assert after(opens_at=in_minutes(-1)) == ["POST rolebindings"] * 2
    assert after(closes_at=in_minutes(0)) == ["DELETE rolebindings", "PATCH namespaces", "GET pods"]


def test_the_clock_alone_opens_and_closes_more_teams_than_a_batch_of_edits_holds(lab, requests, monkeypatch):
    monkeypatch.setattr(engine, "BATCH", 1)
    monkeypatch.setattr(batches, "CHORES", 2)
    project = Project(lab, opens_at=in_minutes(60))
    people = [project.student() for _ in range(5)]
    teams = [project.team(f"t{number}", person) for number, person in enumerate(people)]
    lab.settle()

    def time_comes(**fields):
        requests.clear()
        Assignment.objects.update(**fields)
        Team.objects.update(due_at=timezone.now(), urgent=True)
        engine.reconcile(Team.kind, queue.WHICHEVER)
        return requests

    assert time_comes(opens_at=in_minutes(5)).count("PATCH namespaces") == 5
    assert time_comes(opens_at=in_minutes(-1)) == ["POST rolebindings"] * 10
    assert lab.plan() == []
    for person, team in zip(people, teams, strict=True):
        project.makes(person, team, kinds.POD, pod("work"))
    assert time_comes(closes_at=in_minutes(0))[:3] == ["DELETE rolebindings"] * 3
    assert requests[: requests.index("GET pods")].count("DELETE rolebindings") == 5
    assert not any(map(project.pods, teams))
    assert sorted(KeptPod.objects.values_list("team", flat=True)) == [team.pk for team in teams]
    wait_until(lambda: lab.plan() == [])


def test_teams_whose_pods_were_stopped_together_are_looked_at_again_together(lab):
    project = Project(lab)
    teams = {person: project.team(person.name, person) for person in (project.student(), project.student())}
    lab.settle()
    for person, team in teams.items():
        project.makes(person, team, kinds.POD, pod("work"))
    project.change(closes_at=in_minutes(0))
    engine.drain()
    first, second = Team.objects.values_list("due_at", flat=True)
    assert first == second and first > Team.objects.latest("closed_at").closed_at


def test_a_new_quota_arrives_though_only_a_digest_of_the_old_one_is_remembered(lab):
    project = Project(lab)
    red = project.team("red", project.student())
    lab.settle()
    project.change(quota=quota("7"))
    lab.settle()
    assert lab.get(kinds.RESOURCE_QUOTA, "team-resource-quota", red.namespace.name)["spec"]["hard"]["limits.cpu"] == "7"


def test_access_ends_for_all_before_any_pod_is_stopped_or_bulk_work_done(lab, requests, monkeypatch):
    monkeypatch.setattr(engine, "BATCH", 2)
    project = Project(lab)
    people = [project.student() for _ in range(3)]
    teams = [project.team(f"t{number}", person) for number, person in enumerate(people)]
    lab.settle()
    for person, team in zip(people, teams, strict=True):
        project.makes(person, team, kinds.POD, pod("work"))
    project.change(closes_at=in_minutes(0))
    Team.objects.update(urgent=True)
    requests.clear()
    engine.reconcile(Team.kind, queue.WHICHEVER)
    assert requests[: requests.index("GET pods")].count("DELETE rolebindings") == 3
    assert [project.pods(team) for team in teams] == [[], [], []]

    # After failures a team waits with the bulk work, and there it comes first.
    waiting = make_tenant(unique("bulk"))
    project.change(closes_at=None)
    for rows in (Team.objects, type(waiting).objects):
        rows.update(urgent=False)
    assert engine.reconcile_batch() and fresh(waiting).pending
    assert Team.objects.filter(closed_at=None).count() == 2


def test_a_worker_waits_for_a_deadline_that_the_next_sweep_would_miss(lab, settings, monkeypatch):
    settings.PORTAL_SWEEP_SECONDS = 5
    project = Project(lab)
    red = project.team("red", project.student())
    lab.settle()
    project.change(closes_at=(deadline := in_minutes(3 / 60)))
    lab.settle()
    monkeypatch.setattr(queue, "send", lambda task, calls, *_: [engine.reconcile(*call) for call in calls])
    queue.sweep([Team])
    assert deadline <= stored(red).closed_at


def test_a_worker_that_dies_after_letting_someone_in_leaves_no_access_behind(lab, monkeypatch):
    project = Project(lab, opens_at=in_minutes(5))
    ada = project.student()
    red = project.team("red", ada)
    lab.settle()
    converge = namespace.converge

    def dying(*arguments):
        converge(*arguments)
        raise KeyboardInterrupt

    project.change(opens_at=in_minutes(-2))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(namespace, "converge", dying)
        engine.drain()
    wait_until(lambda: project.rights(ada, red) == "write")

    Team.objects.update(lease_until=None)
    project.change(closes_at=in_minutes(-1))
    project.expect(red, {ada: "read"})
    assert stored(red).closed_at > project.assignment.closes_at and stored(red).opened_at
