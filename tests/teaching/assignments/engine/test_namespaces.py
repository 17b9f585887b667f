"""What the portal's own pages may reach, by the rows and the clock alone."""

import random
from datetime import timedelta

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.errors import Forbidden, NotFound
from core.sync.models import ManagedNamespace
from teaching.assignments.models import Assignment, Team
from teaching.assignments.reconciler import states
from tenants.enrolment import services as enrolment
from tenants.models import Account, Tenant
from tenants.workloads import access
from tests.factories import actor_of
from tests.teaching.assignments.engine.project import Project, in_minutes

pytestmark = pytest.mark.django_db


def rights(tenant, team):
    try:
        found = access.require(actor_of(Account.objects.get(sub=tenant.sub)), team.namespace.name)
    except (NotFound, Forbidden):
        return ""
    return "write" if found.may_write else "read"


def test_members_and_staff_in_each_phase():
    project = Project(opens_at=in_minutes(5))
    people = ada, _, _, _ = project.student(), project.student(), project.student(role="assistant"), project.teacher
    red = project.team("red", ada)
    ManagedNamespace.objects.update(state="ready")
    assert [rights(one, red) for one in people] == ["", "", "write", "write"]
    project.change(opens_at=None)
    assert [rights(one, red) for one in people] == ["write", "", "write", "write"]
    project.change(closes_at=in_minutes(0))
    assert [rights(one, red) for one in people] == ["read", "", "write", "write"]
    assert rights(Project().teacher, red) == ""
    enrolment.remove(actor=SHELL, tenant=ada, workspace_name=project.course.workspace.name)
    assert rights(ada, red) == ""


def test_pages_and_bindings_always_agree():
    project, chance = Project(), random.Random(22)
    ada, helper = project.student(), project.student(role="assistant")
    red = project.team("red", ada, helper)
    ManagedNamespace.objects.update(state="ready")

    def moment(often=2):
        return chance.choice([*[None] * often, timezone.now() - timedelta(hours=1), in_minutes(60)])

    def seldom():
        return chance.choice([*[None] * 7, timezone.now()])

    seen = set()
    for _ in range(80):
        window = {"opens_at": moment(), "closes_at": moment()}
        Assignment.objects.update(**window, deleted_at=seldom(), exclusive=chance.random() < 0.5)
        Team.objects.update(closes_at=moment(), deleted_at=seldom(), marking_until=moment())
        Tenant.objects.update(suspended_at=seldom(), exam_until=moment(4))
        [state] = states.of(Team.objects.all())
        for person in (ada, helper, project.teacher):
            bound = "write" if person.pk in state.holders else "read" if person in state.readers else ""
            assert rights(person, red) == bound
            seen.add(bound)
    assert seen == {"write", "read", ""}


def test_names_that_run_together_or_are_long_give_different_namespaces():
    project = Project()
    teams = [project.team(name) for name in ("a.b", "a-b", "x" * 250, "x" * 251)]
    homes = {team.namespace.name for team in teams}
    assert len(homes) == len({team.key for team in teams}) == 4
    assert all(home.startswith("team-") and len(home) <= 63 for home in homes)
