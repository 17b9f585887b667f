"""An assignment with its teams, changed as the services do it, and seen as its people see it at the API server."""

from datetime import timedelta

from django.utils import timezone

from core.kube import kinds
from core.transactions import writing
from teaching.assignments import changes
from teaching.assignments.models import Assignment, Team, TeamMember
from tests.course import Course
from tests.factories import quota, unique
from tests.servers.waiting import wait_until


def in_minutes(minutes):
    return (timezone.now() + timedelta(minutes=minutes)).replace(microsecond=0)


class Project:
    def __init__(self, lab=None, **fields):
        self.lab, self.course = lab, Course.make(unique("course"))
        self.teacher = self.course.teacher.tenant
        usual = {"name": "lab", "title": "Lab", "quota": quota(), "opens_at": in_minutes(-60)}
        self.assignment = Assignment.objects.create(workspace=self.course.workspace, **usual | fields)
        self.change()

    def student(self, stem="ada", role="user"):
        return self.course.join(unique(stem), role).tenant

    @writing()
    def team(self, name, *members, **fields):
        [team] = changes.add_teams(self.assignment, [{"name": name, **fields}])
        for tenant in members:
            self.put(tenant, team)
        return team

    @writing()
    def put(self, tenant, team):
        """Without a team, they are in none."""
        TeamMember.objects.filter(assignment=self.assignment, tenant=tenant).delete()
        if team:
            TeamMember.objects.create(assignment=self.assignment, tenant=tenant, team=team)
        changes.teams_changed(self.assignment.teams.all())

    @writing()
    def change(self, team=None, **fields):
        type(team or self.assignment).objects.filter(pk=(team or self.assignment).pk).update(**fields)
        self.assignment.refresh_from_db()
        changes.assignment_changed(self.assignment)

    def rights(self, person, team):
        """ "write", "read" or "", for a tenant or a username."""
        name, home = getattr(person, "username", person), team.namespace.name
        return next(
            (word for word, verb in [("write", "create"), ("read", "list")] if self.lab.may(name, verb, "pods", home)),
            "",
        )

    def expect(self, team, rights):
        self.lab.settle()
        wait_until(lambda: {person: self.rights(person, team) for person in rights} == rights, 10)

    def send(self, person, method, path, body=None):
        """The refusal, or ""."""
        headers = {"Impersonate-User": getattr(person, "username", person), "Content-Type": "application/json"}
        answer = self.lab.cluster.session.request(method, self.lab.cluster.url + path, json=body, headers=headers)
        return "" if answer.ok else answer.json()["message"]

    def create(self, person, team, kind, item, query=""):
        return self.send(person, "POST", kind.path(namespace=team.namespace.name) + query, item)

    def makes(self, person, team, kind, item):
        wait_until(lambda: self.create(person, team, kind, item) == "", 15)

    def pods(self, team):
        found = self.lab.cluster.get(kinds.POD.path(namespace=team.namespace.name))["items"]
        return sorted(kinds.name_of(pod).partition("-")[0] for pod in found)


def stored(team):
    return Team.objects.select_related("namespace").get(key=team.key)
