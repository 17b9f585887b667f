"""An assignment's teams."""

from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.paging import page_of
from core.api.resources import DetailQuery, as_changes
from core.api.views import operation
from core.errors import Forbidden, NotFound, Refused
from teaching.assignments import access
from teaching.assignments.api import serializers as shapes
from teaching.assignments.api.assignments import AssignmentView
from teaching.assignments.api.serializers import NewTeamSerializer, PlacedSerializer, TeamSerializer
from teaching.assignments.models import Assignment, Team
from teaching.assignments.services import board, choosing, placing, teams


class TeamView(AssignmentView):
    def managed_assignment(self, name: str, assignment: str) -> Assignment:
        row = self.assignment(name, assignment)
        access.require_manager(self.actor, row)
        return row

    def team(self, name: str, assignment: str, team: str, *, deleted_too: bool = False) -> Team:
        found = access.team_for(self.actor, self.assignment(name, assignment), team)
        if found.deleted_at and not (deleted_too or self.query.get("deleted")):
            raise NotFound(_("`%s` is deleted. Read it with `?deleted=true`, or restore it.") % team)
        return found

    def shown(self, team: Team, status: int = 200) -> Response:
        team.refresh_from_db()
        return self.answer(board.rows(self.actor, team.assignment, [team])[0], status)


class TeamList(TeamView):
    @operation("listTeams", "List an assignment's teams", query=shapes.TeamQuery, answer=TeamSerializer)
    def get(self, request: Request, name: str, assignment: str) -> Response:
        """Staff see all, and a member their own."""
        row = self.assignment(name, assignment)
        visible = access.visible_teams(self.actor, row)
        listed = visible if self.query["deleted"] else visible.filter(deleted_at=None)
        return self.page(listed, lambda found: board.rows(self.actor, row, found))

    @operation("createTeam", "Create a team", body=NewTeamSerializer, answer=TeamSerializer, status=201)
    def post(self, request: Request, name: str, assignment: str) -> Response:
        row = self.managed_assignment(name, assignment)
        fields = as_changes(NewTeamSerializer, self.body())
        made = teams.create(actor=self.actor, assignment=row, name=fields.pop("name"), fields=fields)
        return self.located(self.shown(made, 201), f"{made.name}/")


class TeamDetail(TeamView):
    def change(self, team: Team) -> Response:
        access.require_manager(self.actor, team.assignment)
        teams.update(actor=self.actor, team=team, changes=as_changes(TeamSerializer, self.body(), team))
        return self.shown(team)

    @operation("getTeam", "Read a team", query=DetailQuery, answer=TeamSerializer)
    def get(self, request: Request, name: str, assignment: str, team: str) -> Response:
        return self.shown(self.team(name, assignment, team))

    @operation("replaceTeam", "Replace a team", body=TeamSerializer, answer=TeamSerializer)
    def put(self, request: Request, name: str, assignment: str, team: str) -> Response:
        """A field that is left out keeps its value."""
        return self.change(self.team(name, assignment, team))

    @operation("updateTeam", "Change a team's members or deadline", body=TeamSerializer, answer=TeamSerializer)
    def patch(self, request: Request, name: str, assignment: str, team: str) -> Response:
        """No work is deleted. A `closesAt` that is still to come reopens a closed team."""
        return self.change(self.team(name, assignment, team))

    @operation("deleteTeam", "Delete a team")
    def delete(self, request: Request, name: str, assignment: str, team: str) -> Response:
        """Access ends and workloads stop. Volumes stay until `purgeAfter`."""
        teams.delete(actor=self.actor, team=self.team(name, assignment, team))
        return Response(status=204)


class TeamRestore(TeamView):
    @operation("restoreTeam", "Restore a deleted team", answer=TeamSerializer)
    def post(self, request: Request, name: str, assignment: str, team: str) -> Response:
        row = self.team(name, assignment, team, deleted_too=True)
        teams.restore(actor=self.actor, team=row)
        return self.shown(row)


class TeamRunning(TeamView):
    @operation("runTeam", "Run or stop a closed team's workloads", body=shapes.RunningSerializer, answer=TeamSerializer)
    def put(self, request: Request, name: str, assignment: str, team: str) -> Response:
        """For staff, to mark the work. They stop by themselves after two hours."""
        row = self.team(name, assignment, team)
        teams.set_running(actor=self.actor, team=row, running=self.body()["running"])
        return self.shown(row)


class TeamGroups(TeamView):
    @operation("setTeams", "Put many people in teams", body=shapes.GroupsSerializer, answer=PlacedSerializer)
    def post(self, request: Request, name: str, assignment: str) -> Response:
        """All or nothing. Whoever is not named stays where they are."""
        row = self.managed_assignment(name, assignment)
        groups = teams.groups_named(row, self.body()["groups"])
        return self.answer({"moved": teams.set_teams(actor=self.actor, assignment=row, groups=groups)})


class TeamPlacing(TeamView):
    @operation("placeRest", "Place all who have no team", body=shapes.PlacingSerializer, answer=PlacedSerializer)
    def post(self, request: Request, name: str, assignment: str) -> Response:
        """At random. In an individual assignment, each gets their own."""
        row = self.managed_assignment(name, assignment)
        moved = placing.place_rest(actor=self.actor, assignment=row, size=self.body().get("teamSize"))
        return self.answer({"moved": moved})


class TeamChoice(TeamView):
    @operation("listOpenTeams", "List the teams that you can join", answer=page_of(shapes.OpenTeamSerializer))
    def get(self, request: Request, name: str, assignment: str) -> Response:
        row = self.assignment(name, assignment)
        if reason := choosing.why_not(self.actor, row):
            raise Forbidden(reason)
        return self.whole_list(board.rows(self.actor, row, choosing.on_offer(row)))

    @operation("chooseTeam", "Join a team, or start one", body=shapes.TeamChoiceSerializer, answer=TeamSerializer)
    def post(self, request: Request, name: str, assignment: str) -> Response:
        """For students, in an assignment with `selfService`."""
        row, body = self.assignment(name, assignment), self.body()
        if len(body) != 1:
            raise Refused("", _("Give either `team` or `title`."))
        if "team" in body:
            return self.shown(choosing.join(actor=self.actor, assignment=row, name=body["team"]))
        return self.shown(choosing.start(actor=self.actor, assignment=row, title=body["title"]))

    @operation("leaveTeam", "Leave your team")
    def delete(self, request: Request, name: str, assignment: str) -> Response:
        """Until the assignment opens."""
        choosing.leave(actor=self.actor, assignment=self.assignment(name, assignment))
        return Response(status=204)
