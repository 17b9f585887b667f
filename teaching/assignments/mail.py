"""What members and managers are told. Only those who could already work in a namespace hear of a change to it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from core.mail import outbox
from core.mail.digests import DigestItem
from teaching.assignments import access
from teaching.assignments.models import Assignment, Phase, Team, TeamMember
from tenants.enrolment.access import active_managers
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant

NEWS_FOR = timedelta(days=1)  # after opening, and before the deadline


def readers(assignment: Assignment, teams: QuerySet[Team]) -> list[TeamMember]:
    members = access.seated(assignment).filter(team__in=teams.exclude(opened_at=None), tenant__suspended_at=None)
    return list(members.select_related("tenant", "team"))


def _post(template: str, assignment: Assignment, letters: Iterable[tuple[Tenant, dict[str, Any]]]) -> None:
    occasion, shared = f"{template} {assignment.pk} {timezone.now()}", {"assignment": assignment}
    outbox.post_many(
        outbox.Letter(f"{occasion} {tenant.pk}", tenant.email, template, shared | context)
        for tenant, context in letters
        if tenant.active
    )


def tell_of_moves(assignment: Assignment, moves: Sequence[tuple[Tenant, Team | None, Team | None]]) -> None:
    """A team that has yet to open is announced by `news`."""
    noticed = (move for move in moves if any(team and team.opened_at and not team.deleted_at for team in move[1:]))
    _post("team_changed", assignment, ((tenant, {"old": old, "new": new}) for tenant, old, new in noticed))


def tell_of_deadline(assignment: Assignment, teams: QuerySet[Team]) -> None:
    members = readers(assignment, teams)
    letters = ((one.tenant, {"deadline": one.team.closes_at or assignment.closes_at}) for one in members)
    _post("deadline_changed", assignment, letters)


def tell_of_deletion(row: Assignment | Team, members: Iterable[TeamMember]) -> None:
    assignment = row if isinstance(row, Assignment) else row.assignment
    _post("team_deleted", assignment, ((one.tenant, {"until": row.purge_after}) for one in members))


def tell_of_restore(row: Assignment | Team, members: Iterable[TeamMember]) -> None:
    assignment = row if isinstance(row, Assignment) else row.assignment
    _post("team_restored", assignment, ((one.tenant, {}) for one in members))


def tell_of_no_room(assignment: Assignment) -> None:
    """Once a day at most, however many join."""
    occasion, context = f"no room {assignment.pk} {timezone.localdate()}", {"assignment": assignment}
    addresses = active_managers(assignment.workspace).values_list("tenant__email", flat=True)
    outbox.post_many(outbox.Letter(f"{occasion} {to}", to, "assignment_full", context) for to in addresses)


def news() -> Iterator[DigestItem]:
    """What has just opened, and what closes within a day. An exam has notices of its own."""
    now = timezone.now()
    place = Membership.objects.filter(tenant=OuterRef("tenant"), workspace=OuterRef("assignment__workspace__name"))
    members = (
        TeamMember.objects.annotate(deadline=Coalesce("team__closes_at", "assignment__closes_at"))
        .filter(Q(team__opened_at__gt=now - NEWS_FOR) | Q(deadline__range=(now, now + NEWS_FOR)))
        .filter(Exists(place.exclude(role=Role.CANDIDATE)), assignment__exclusive=False, team__opened_at__isnull=False)
        .select_related("tenant", "team__assignment__workspace")
        .defer("team__assignment__starter", "team__assignment__description", "team__written", "team__renewing")
    )
    for member in members.iterator():
        team = member.team
        if team.active and team.phase == Phase.OPEN and member.tenant.active:
            is_new = team.opened_at is not None and team.opened_at > now - NEWS_FOR
            short = team.deadline is not None and team.opened_at and team.deadline - team.opened_at < 2 * NEWS_FOR
            if is_new or not short:
                key = f"{team.assignment_id} {'opened' if is_new else team.deadline}"
                yield DigestItem(member.tenant.email, key, {"team": team, "is_new": is_new}, urgent=bool(short))
