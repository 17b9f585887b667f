from typing import Any

from django.db.models import Q
from rest_framework import serializers

from core import names
from core.api.fields import Choice, Flag, QuotaSerializer, Shape, Text, Time, Whole
from core.api.paging import ListQuery
from teaching.assignments import access
from teaching.assignments.models import Assignment, Phase
from teaching.assignments.services import assignments, board, seats


def _names(about: str, **options: Any) -> serializers.ListField:
    return serializers.ListField(child=Text(), help_text=about, **options)


class AssignmentSerializer(Shape):
    """A member gets `description`, `starter` and `allowedTraffic` only once it is open and they have a team."""

    sometimes = ("description", "starter", "allowedTraffic")

    name = Text(required=False, help_text="It cannot be changed.")
    title = Text(max_length=255)
    description = Text(required=False, max_length=assignments.MAX_DESCRIPTION)
    quota = QuotaSerializer(help_text="What each team gets, out of the workspace's budget for assignments.")
    opensAt = Time(source="opens_at", required=False, allow_null=True, help_text="Null means at once.")
    closesAt = Time(source="closes_at", required=False, allow_null=True, help_text="Null means never.")
    starter = Text(required=False, allow_null=True, help_text="YAML, applied once to each namespace.")
    individual = Flag(required=False, help_text="Each student gets a team of their own, named after their tenant.")
    teamSize = Whole(
        source="team_size",
        required=False,
        allow_null=True,
        min_value=1,
        max_value=seats.MAX_SIZE,
        help_text="With it, students are dealt into teams at random, unless `selfService` is set.",
    )
    selfService = Flag(source="self_service", required=False, help_text="Students form teams, up to `teamSize`.")
    internet = Flag(required=False, help_text="True by default.")
    allowedTraffic = _names("What is reached without `internet`.", source="allowed_traffic", required=False)
    exclusive = Flag(required=False, help_text="While it is open, its members' other namespaces are closed.")
    rbac = Flag(required=False, help_text="Teams may write Roles, RoleBindings and NetworkPolicies.")
    phase = Choice(Phase.values, read_only=True)
    createdAt = Time(source="created_at", read_only=True)
    deletedAt = Time(source="deleted_at", read_only=True, allow_null=True)
    purgeAfter = Time(source="purge_after", read_only=True, allow_null=True)

    def to_representation(self, instance: Assignment) -> Any:
        shown = super().to_representation(instance)
        if self.context["oversees"] or access.may_read_task(self.context["actor"], instance):
            return shown
        return {name: value for name, value in shown.items() if name not in self.sometimes}


class NewAssignmentSerializer(AssignmentSerializer):
    name = Text(max_length=names.MAX_LABEL)


class AssignmentQuery(ListQuery):
    searched = ("name", "title")
    orderings = {"name": "name", "opensAt": "opens_at", "closesAt": "closes_at"}

    deleted = Flag(default=False, help_text="Also list those that are deleted and not yet purged.")


class TeamStatusSerializer(Shape):
    state = Choice(["preparing", "ready", "opening", "open", "closing", "closed", "failed", "stopped", "deleted"])
    error = Text(help_text="Why its set-up failed. Only staff are told.")
    openedAt = Time(allow_null=True, help_text="When its members were really let in.")
    closedAt = Time(allow_null=True, help_text="When they could really write no more.")
    runsUntil = Time(allow_null=True, help_text="Staff run its workloads until then, though it is not open.")
    lastActivityAt = Time(allow_null=True)


class TeamSerializer(Shape):
    name = Text(required=False, help_text="It cannot be changed.")
    title = Text(required=False, max_length=255)
    members = _names("Tenants. A change moves those who were in another team.", source="listed", required=False)
    closesAt = Time(source="closes_at", required=False, allow_null=True, help_text="In place of the assignment's.")
    namespace = Text(source="namespace.name", read_only=True)
    deletedAt = Time(source="deleted_at", read_only=True, allow_null=True)
    purgeAfter = Time(source="purge_after", read_only=True, allow_null=True)
    status = TeamStatusSerializer(read_only=True)

    def to_representation(self, instance: board.TeamRow) -> Any:
        team = instance.team
        status = {
            "state": instance.standing.state,
            "error": (team.last_error or team.starter_error) if self.context["oversees"] else "",
            "openedAt": team.opened_at,
            "closedAt": team.closed_at,
            "runsUntil": team.marking_until if team.is_marking else None,
            "lastActivityAt": team.last_activity_at,
        }
        listed = [member.tenant.name for member in instance.members]
        return super().to_representation(
            {**vars(team), "namespace": team.namespace, "listed": listed, "status": status}
        )


class NewTeamSerializer(TeamSerializer):
    name = Text(max_length=names.MAX_NAME)
    members = _names("Tenants who have no team in this assignment yet.", source="listed", required=False)


class TeamQuery(ListQuery):
    filters = {"member": lambda name: Q(members__tenant__name=name)}
    searched = ("name", "title")
    orderings = {"name": "name"}

    deleted = Flag(default=False, help_text="Also list those that are deleted and not yet purged.")
    member = Text(required=False, help_text="The team of this tenant.")


class OpenTeamSerializer(Shape):
    name = Text(source="team.name")
    title = Text(source="team.title")
    people = _names("Its members, as they are called.", source="called")


class TeamChoiceSerializer(Shape):
    """Give one of the two."""

    team = Text(required=False, help_text="The name of a team to join.")
    title = Text(required=False, help_text="The title of a team to start.")


class GroupsSerializer(Shape):
    groups = serializers.DictField(child=_names("Tenants."), help_text="By the team's title. A new one makes a team.")


class PlacingSerializer(Shape):
    teamSize = Whole(required=False, min_value=1, max_value=seats.MAX_SIZE, help_text="By default, the assignment's.")


class PlacedSerializer(Shape):
    moved = Whole(help_text="How many people have a new place.")


class RunningSerializer(Shape):
    running = Flag()


class BudgetUseSerializer(Shape):
    resource = Text()
    needed = Text(help_text="The most that the assignments take at one time, from now on.")
    limit = Text()


class AssignmentBudgetSerializer(Shape):
    quota = QuotaSerializer(required=False, allow_null=True, help_text="For all teams together. Null is the default.")
    examiners = _names("The managers who may set `exclusive`.", required=False)
    isDefault = Flag(read_only=True)
    use = BudgetUseSerializer(many=True, read_only=True)
