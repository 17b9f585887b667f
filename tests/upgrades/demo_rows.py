"""Invented rows for every table. Services and real passes make what they can, so that it looks as it does in use."""

from datetime import timedelta

from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.auth.models import Group, Permission
from django.test import Client
from django.utils import timezone

from addons.apps.gateway.models import GatewaySession, Target
from addons.apps.models import App
from addons.capacity.models import CapacityProviders, NodePool
from addons.lms.models import GroupFeed, SpentNonce
from addons.lms.services import links, platforms, registration
from addons.pools.models import Pool
from addons.pools.services import budgets
from core.actor import SHELL
from core.mail.models import Courier, Notice
from core.metrics import recording
from core.submissions.models import Submission
from core.sync import brake, drift, engine, restores
from core.sync.models import Checkpoint, Heartbeat, Hold
from core.transactions import writing
from portal.local import demo
from portal.privacy.models import Erasure
from portal.signin import emergency
from portal.signin.models import KeycloakSession, Logout
from portal.tokens import services as tokens
from teaching.assignments import changes
from teaching.assignments.models import Assignment, AssignmentBudget
from teaching.requests import services as requests_services
from teaching.rosters import services
from teaching.rosters import services as roster
from teaching.services import join_links, members
from teaching.usage.models import DiskReservation, GpuPod, PurgedWorkspace
from tenants import services as tenants
from tenants.keys import services as keys
from tenants.models import Account, AccountCheck
from tests.addons.apps.factories import make_running
from tests.addons.capacity import samples
from tests.addons.pools.factories import make_claim
from tests.factories import actor_of, make_key, make_person, make_tenant, make_workspace, quota
from workspaces.models import Workspace

ROSTER = "Username,Email,First name,Last name\ndemo-invited,demo-invited@example.org,Demo,Invited"


def fill():
    demo.load()
    _people()
    _assignments()
    _sync()
    _addons()
    _learning_platform()
    _usage()
    _leftovers()


def _people():
    course = make_workspace("demo-course", "withApproval", description="Demo course.\nIt has 'quotes' and a \\.")
    teacher = make_person("demo-teacher", {course.name: "manager"})
    student = make_person(
        "demo.student@example.org", {course.name: "user"}, email="s@example.org", last_name="Ørsted 李"
    )
    make_person("demo-candidate", {course.name: "candidate"})
    make_person("demo-blocked", {course.name: "user"})
    make_tenant("demo-made", createSandbox=True, quota=quota("500m"))
    tenants.suspend(actor=SHELL, tenant=make_tenant("demo-suspended"), reason="Demo suspension")

    teaching = {"actor": actor_of(teacher), "workspace": course}
    members.change(**teaching, action="remove", names=["demo-blocked"], block=True)
    join_links.issue(**teaching)
    roster.apply(**teaching, rows=roster.read(ROSTER).rows)
    services.keep_draft(teacher, course, roster.read(ROSTER).table)
    keys.add(actor=actor_of(student), tenant=student.tenant, key=make_key("demo key"))
    tokens.issue(actor=actor_of(student), account=student, name="demo token", days=1)
    requests_services.ask(
        actor=actor_of(teacher), kind="quota", fields={"workspace": course.name, "quota": quota("4"), "reason": "Demo"}
    )
    Client().force_login(student)


@writing()
def _assignments():
    course = Workspace.objects.get(name="demo-course")
    teacher, student = (course.memberships.filter(role=role).first().tenant for role in ("manager", "user"))
    budget, _ = AssignmentBudget.objects.update_or_create(workspace=course, defaults={"quota": quota("8", "16Gi", 4)})
    budget.examiners.add(teacher)
    assignment = Assignment.objects.create(workspace=course, name="demo-project", title="Demo project", quota=quota())
    [team] = changes.add_teams(assignment, [{"name": "demo-team"}])
    team.members.create(assignment=assignment, tenant=student)
    team.invitations.add(course.invitations.first())
    team.kept_pods.create(name="demo-pod", logs={"main": "Demo log"})
    changes.assignment_changed(assignment)


def _sync():
    drift.check_all()
    engine.drain()
    recording.flush()


def _addons():
    """The demo data brings the classifiers and a pool. This cluster has no node and no Crossplane."""
    pool = Pool.objects.first()
    budgets.change(actor=SHELL, workspace=pool.workspace, quota=quota("8", "16Gi", 20))
    make_claim(pool, make_person("demo-holder", {pool.workspace.name: "user"}))
    holder = Account.objects.get(username="demo-holder")
    target = Target.objects.create(label="demo-80-0", namespace=holder.tenant.personal, service="demo", port=80)
    GatewaySession.objects.create(target=target, account=holder, key="demo", digest="demo", expires_at=timezone.now())
    shell = App.objects.get(kubectl=True)
    make_running(make_person("demo-starter", {shell.workspace.name: "user"}), shell)
    samples.make_nodes(2, stem="demo-node")
    samples.make_row(NodePool, "demo-node-pool", samples.pool_spec())
    samples.make_row(CapacityProviders, "demo-providers", samples.batch_spec())


def _learning_platform():
    """It is never called."""
    site, assignment = "https://lms.invalid", Assignment.objects.first()
    addresses = dict.fromkeys(("issuer", "authUrl", "tokenUrl", "keySetUrl"), site)
    platforms.create(actor=SHELL, fields={"name": "Demo LMS", "clientId": "demo", **addresses})
    platforms.rotate_key(actor=SHELL)
    registration.issue_link(actor=SHELL, fields={"name": "Demo LMS 2", "hosts": [site]})
    course = {"platform": "Demo LMS", "membershipsUrl": f"{site}/members", "groupsUrl": f"{site}/groups"}
    link = links.link_by_address(actor=SHELL, workspace=assignment.workspace, fields=course)
    GroupFeed.objects.create(link=link, assignment=assignment)
    SpentNonce.objects.create(value="demo")


def _usage():
    """The demo data brings the hours and a gap."""
    tenant, now = Account.objects.get(username="demo-holder").tenant, timezone.now()
    DiskReservation.objects.create(id=tenant.personal_id, shares=[[0, tenant.pk, True, 1.5]], since=now)
    GpuPod.objects.create(
        uid="demo", namespace=tenant.personal, name="demo", workspace_id=0, tenant=tenant, gpus=1, since=now
    )
    PurgedWorkspace.objects.create(id=999_999, name="demo-purged", pretty_name="Demo", purged_on=now.date())


@writing()
def _leftovers():
    """What only a fault, a clock or Keycloak would bring about."""
    brake.hold(Hold.Action.SUSPEND, "Demo hold", ["demo-candidate"])
    emergency.issue("Demo emergency")
    Logout.objects.create(sid="demo-session", sub="sub-demo-teacher", at=timezone.now() - timedelta(hours=1))
    times = {"issued_at": timezone.now(), "started_at": timezone.now()}
    KeycloakSession.objects.create(sid="demo-open", account=Account.objects.first(), id_token="demo", **times)
    Heartbeat.beat("sweep")
    Submission.objects.create(digest="demo", browser="demo", expires_at=timezone.now())
    restores.note_revocation()
    Checkpoint.load()
    LogEntry.objects.create(user=Account.objects.first(), action_flag=CHANGE, object_repr="Demo entry")
    leaver = make_tenant("demo-leaver")
    Erasure.objects.create(tenant=leaver, pseudonym="erased-demo")
    AccountCheck.objects.get_or_create(pk=1)
    Courier.objects.get_or_create(pk=1)
    Notice.objects.create(key="demo-notice")
    Group.objects.create(name="Demo group").permissions.add(Permission.objects.first())  # Django's own, and unused
