"""A class with assignments, made through the services as any entry point would."""

from datetime import timedelta
from functools import cache

from django.utils import timezone

from core.actor import SHELL
from teaching.assignments import access
from teaching.assignments.models import Team
from teaching.assignments.services import assignments, budgets, teams
from tests.factories import actor_of, quota


@cache
def start_of_test():
    return timezone.now().replace(second=0, microsecond=0)


def hours(count):
    return start_of_test() + timedelta(hours=count)


def set_budget(course, cpu, memory="1Ti", **more):
    changes = {"quota": quota(str(cpu), memory, 100) | more}
    budgets.change(actor=SHELL, workspace=course.workspace, changes=changes)


def assign(course, name="project", actor=None, **fields):
    """Each team gets one core."""
    fields = {"title": name.title(), "quota": quota("1", "1Gi", 0), **fields}
    return assignments.create(
        actor=actor or actor_of(course.teacher), workspace=course.workspace, name=name, fields=fields
    )


def make_team(course, assignment, name, *members, **fields):
    fields = {"members": list(members), **fields}
    return teams.create(actor=actor_of(course.teacher), assignment=assignment, name=name, fields=fields)


def lineup(assignment):
    """Each team that is not deleted, with its members' names."""
    found = {team.name: [] for team in assignment.teams.filter(deleted_at=None)}
    for seat in access.seated(assignment).select_related("team", "tenant").order_by("tenant__name"):
        found[seat.team.name].append(seat.tenant.name)
    return found


def as_if_opened(assignment):
    """The rows as a reconcile leaves them, for tests of pages and mail."""
    for team in Team.objects.filter(assignment=assignment):
        team.namespace.state, team.namespace.uid = "ready", "1"
        team.namespace.save()
    assignment.teams.update(opened_at=timezone.now())
