"""The one place where teams are made and people change teams. Its callers check who asks, and the budget."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from core import bulk, names
from core.actor import Actor
from core.audit.models import AuditEntry, record_many
from core.errors import NotFound, Refused
from core.sync import restores
from teaching.assignments import access, changes, mail
from teaching.assignments.models import Assignment, Team, TeamMember
from tenants.enrolment.access import require_active
from tenants.models import Tenant

JOINED, LEFT, TAKEN_OUT = "join team", "leave team", "take out of team"
MAX_NAME = 40
MAX_SIZE = 100


def refresh(row: Assignment | Team, *, deleted_too: bool = False) -> None:
    """Read a row again now that we hold the write lock. What it belongs to is read again on first use."""
    try:
        row.refresh_from_db()
    except row.DoesNotExist:
        raise NotFound(_("`%s` no longer exists.") % row.name) from None
    if row.deleted_at and not deleted_too:
        raise Refused("", _("`%s` is deleted. Restore it first.") % row.name)


def require_changeable(actor: Actor, assignment: Assignment) -> None:
    access.require_manager(actor, assignment)
    refresh(assignment)
    require_active(assignment.workspace)


def clean_size(value: object) -> int | None:
    if value is not None and (type(value) is not int or not 1 <= value <= MAX_SIZE):
        raise Refused("teamSize", _("This must be a whole number from 1 to %d.") % MAX_SIZE)
    return value


def free_names(assignment: Assignment, wishes: Sequence[str]) -> list[str]:
    """A name for each new team, as like its wish as can be. An empty wish gets `team-1`, `team-2` and so on."""
    taken, chosen = set(assignment.teams.values_list("name", flat=True)), []
    numbered = (f"team-{number}" for number in itertools.count(1))
    for wish in wishes:
        chosen.append(next(name for name in (variants(wish) if wish else numbered) if name not in taken))
        taken.add(chosen[-1])
    return chosen


def variants(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name[: names.MAX_NAME - 9].rstrip('.-')}-{number}" for number in itertools.count(2))


def name_for(title: str) -> str:
    return names.slug(title)[:MAX_NAME].rstrip("-")


def add_teams(actor: Actor, assignment: Assignment, teams: Sequence[Mapping[str, Any]]) -> list[Team]:
    """In the given order. `name` is a wish for `free_names`."""
    chosen = free_names(assignment, [team["name"] for team in teams])
    named = [{**team, "name": name} for team, name in zip(teams, chosen, strict=True)]
    added = {team.name: team for team in changes.add_teams(assignment, named)} if teams else {}
    entries = [{"name": team.key} for team in added.values()]
    record_many(actor, Team.kind, entries, action="create", workspace=assignment.workspace.name)
    return [added[name] for name in chosen]


def store(actor: Actor, assignment: Assignment, wanted: Mapping[Tenant, Team | None]) -> int:
    """Put each person in that team, or in none. No work is deleted. Returns how many moved."""
    rows = TeamMember.objects.filter(assignment=assignment)
    present = {row.tenant_id: row.team for row in rows.filter(tenant__in=list(wanted)).select_related("team")}
    moves = [(one, present.get(one.pk), team) for one, team in wanted.items() if present.get(one.pk) != team]
    if not moves:
        return 0
    if leaving := [tenant for tenant, old, _new in moves if old]:
        rows.filter(tenant__in=leaving).delete()
        restores.note_revocation()
    joining = [{"tenant_id": tenant.pk, "team_id": new.pk} for tenant, _old, new in moves if new]
    bulk.insert(TeamMember, joining, assignment_id=assignment.pk)
    entries = [
        {"name": tenant.name, "action": _action(actor, tenant, new), "before": _named(old), "after": _named(new)}
        for tenant, old, new in moves
    ]
    record_many(actor, Tenant.kind, entries, workspace=assignment.workspace.name)
    touched = {team.pk for _tenant, *teams in moves for team in teams if team}
    changes.teams_changed(Team.objects.filter(pk__in=touched))
    mail.tell_of_moves(assignment, [move for move in moves if move[0].pk != actor.tenant_id])
    return len(moves)


def taken_out(assignment: Assignment, tenants: Sequence[Tenant]) -> set[Tenant]:
    """Those whom a manager took out and has not placed since. They have no row, so this goes by the trail."""
    trail = AuditEntry.objects.filter(
        kind=Tenant.kind,
        name__in=[tenant.name for tenant in tenants],
        action__in=(JOINED, TAKEN_OUT),
        workspace=assignment.workspace.name,
        at__gte=assignment.created_at,
    )
    keys = set(assignment.teams.values_list("key", flat=True))
    last = {one.name: one.action for one in trail.order_by("id") if keys & {*one.before.values(), *one.after.values()}}
    return {tenant for tenant in tenants if last.get(tenant.name) == TAKEN_OUT}


def _action(actor: Actor, tenant: Tenant, new: Team | None) -> str:
    return JOINED if new else LEFT if tenant.pk == actor.tenant_id else TAKEN_OUT


def _named(team: Team | None) -> dict[str, str | None]:
    return {"team": team.key if team else None}
