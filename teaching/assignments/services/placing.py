"""Giving students who have no team one: a namespace of their own, the place that a roster kept, or one at random."""

import math
import random
from collections import Counter
from collections.abc import Collection, Sequence

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from core.actor import SYSTEM, Actor
from core.errors import Forbidden, Refused
from core.prepared import Argument, prepared
from teaching.assignments import access, changes, mail
from teaching.assignments.models import Assignment, Phase, Team
from teaching.assignments.services import budgets, seats
from tenants.enrolment import matching
from tenants.enrolment.models import Membership
from tenants.models import Tenant
from workspaces.models import Workspace


def deals_at_random(assignment: Assignment) -> bool:
    return bool(assignment.team_size) and not assignment.individual and not assignment.self_service


def expected_teams(assignment: Assignment) -> int:
    """How many it has, or will have once every student is in one. One that is made by hand needs at least one."""
    present = assignment.teams.filter(deleted_at=None).count() if assignment.pk else 0
    size = 1 if assignment.individual else assignment.team_size
    return max(1, present, math.ceil(access.students(assignment.workspace).count() / size) if size else 0)


def give_own(actor: Actor, assignment: Assignment, tenants: Sequence[Tenant]) -> None:
    """In an individual assignment. Whoever had a namespace gets that one back."""
    teams = {team.student_id: team for team in assignment.teams.filter(student__in=tenants)}
    for team in teams.values():
        if team.deleted_at:
            changes.restore(team)
    new = [{"name": tenant.name, "student_id": tenant.pk} for tenant in tenants if tenant.pk not in teams]
    teams |= {team.student_id: team for team in seats.add_teams(actor, assignment, new)}
    seats.store(actor, assignment, {tenant: teams[tenant.pk] for tenant in tenants})


def deal(actor: Actor, assignment: Assignment, tenants: Sequence[Tenant], size: int, *, strictly: bool) -> int:
    """Each goes to the smallest team, among as few as will do. Returns how many found no room in the budget.

    With `strictly` all are placed, and the caller's `budgets.kept` decides.
    """
    sizes = Counter(access.seated(assignment).values_list("team_id", flat=True))
    # A team whose members have all left the course holds their work, and is theirs again if they come back.
    left = assignment.teams.filter(opened_at__isnull=False, members__isnull=False).exclude(pk__in=list(sizes))
    living = assignment.teams.filter(deleted_at=None).exclude(pk__in=left.values("pk"))
    teams = [team for team in living if team.phase == assignment.phase]
    free = sum(max(0, size - sizes[team.pk]) for team in teams)
    wanted = math.ceil(max(0, len(tenants) - free) / size)
    count = wanted if strictly else budgets.room(assignment, wanted)
    teams += seats.add_teams(actor, assignment, [{"name": ""}] * count)
    places: dict[Tenant, Team | None] = {}
    for tenant in random.sample(tenants, min(len(tenants), free + count * size)):
        places[tenant] = team = min(teams, key=lambda team: sizes[team.pk])
        sizes[team.pk] += 1
    return len(tenants) - seats.store(actor, assignment, places)


def place_rest(*, actor: Actor, assignment: Assignment, size: object = None) -> int:
    """Place all students who have no team, or none of them. Teams are filled at random up to `size`."""
    with budgets.kept(assignment.workspace):
        seats.require_changeable(actor, assignment)
        tenants = [member.tenant for member in access.without_team(assignment)]
        if assignment.individual:
            give_own(actor, assignment, tenants)
        elif team_size := seats.clean_size(size) or assignment.team_size:
            deal(actor, assignment, tenants, team_size, strictly=True)
        else:
            raise Refused("teamSize", _("Say how many people a team may have."))
        return len(tenants)


def catch_up(workspace_name: str, newcomers: Collection[int] = ()) -> None:
    """Give late joiners theirs, as far as the budget goes. It never refuses, so it never undoes an enrolment.

    Someone whom a manager took out of their team stays out.
    """
    for assignment in _not_closed(workspace_name, timezone.now()):
        waiting = access.without_team(assignment)
        if assignment.individual:
            served = assignment.teams.exclude(student=None).values("student_id")
            tenants = [member.tenant for member in waiting.exclude(tenant__in=served)]
            fitting = tenants and tenants[: budgets.room(assignment, len(tenants))]
            if fitting:
                give_own(SYSTEM, assignment, fitting)
            left_out = len(tenants) - len(fitting)
        else:
            tenants = _take_kept_places(assignment, list(waiting.filter(tenant__in=newcomers)))
            left_out = 0
            if tenants and deals_at_random(assignment):
                barred = seats.taken_out(assignment, tenants)
                tenants = [tenant for tenant in tenants if tenant not in barred]
                left_out = deal(SYSTEM, assignment, tenants, assignment.team_size or 1, strictly=False)
        if left_out:
            mail.tell_of_no_room(assignment)


def refuse_joining_an_exam(workspace: Workspace) -> None:
    """They would be placed in it at once, which stops their other work unwarned. Nor could they leave again."""
    for one in _not_closed(workspace.name, timezone.now()):
        if one.exclusive and one.phase == Phase.OPEN and (one.individual or deals_at_random(one)):
            message = _(
                "This course is holding an exam until %(time)s, and joining now would stop your other work. "
                "Join afterwards. To sit the exam, ask a teacher to add you."
            )
            raise Forbidden(message % {"time": date_format(timezone.localtime(one.closes_at), "H:i T")})


@prepared
def _not_closed(workspace_name: Argument, now: Argument) -> QuerySet[Assignment]:
    living = Assignment.objects.filter(workspace__name=workspace_name, workspace__deleted_at=None, deleted_at=None)
    return living.filter(Q(closes_at=None) | Q(closes_at__gt=now)).select_related("workspace").defer("starter")


def _take_kept_places(assignment: Assignment, members: list[Membership]) -> list[Tenant]:
    """An invitation is still there while its person is enrolled. Returns those for whom no place was kept."""
    if not members:
        return []
    kept = Team.invitations.through.objects.filter(team__assignment=assignment, team__deleted_at=None)
    by_username, by_address = {}, {}
    for place in kept.select_related("team", "invitation"):
        by_username[place.invitation.username] = by_address[place.invitation.email] = place.team
    by_address.pop("", None)
    places: dict[Tenant, Team | None] = {}
    for member in members:
        addresses = (member.given_email, matching.trusted_address(member.tenant))
        found = (by_username.get(member.tenant.username_key), *map(by_address.get, addresses))
        if team := next(filter(None, found), None):
            places[member.tenant] = team
    seats.store(SYSTEM, assignment, places)
    return [member.tenant for member in members if member.tenant not in places]
