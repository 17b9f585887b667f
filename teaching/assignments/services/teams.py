"""What managers do with teams: make them, move people, extend a deadline, delete and restore."""

from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from core import dates, names
from core.actor import Actor
from core.audit.models import record
from core.errors import Refused
from core.fields import as_field, clean_fields
from core.sync import restores
from core.text import clean_text, clean_time, printable
from core.transactions import writing
from teaching.assignments import access, changes, mail
from teaching.assignments.exams import rules
from teaching.assignments.models import Assignment, Phase, Team
from teaching.assignments.services import budgets, placing, seats
from tenants.enrolment import access as enrolment
from tenants.enrolment.models import Invitation
from tenants.models import Tenant

MAX_TEAMS = 2000  # in one change
RUN_FOR = timedelta(hours=2)


def people_named(assignment: Assignment, given: object) -> list[Tenant]:
    if not isinstance(given, list) or not all(isinstance(name, str) for name in given):
        raise Refused("members", _("This must be a list of names."))
    members = access.enrolled(assignment.workspace).filter(tenant__name__in=set(map(printable, given)))
    found = {member.tenant.name: member.tenant for member in members}
    for name in given:
        if name not in found:
            raise Refused("members", _("`%s` is not in this workspace. Add them to it first.") % printable(name))
    return [found[name] for name in dict.fromkeys(given)]


def groups_named(assignment: Assignment, given: Mapping[str, list[str]]) -> dict[str, list[Tenant]]:
    found = {one.name: one for one in people_named(assignment, [name for listed in given.values() for name in listed])}
    return {title: [found[name] for name in listed] for title, listed in given.items()}


def _clean(assignment: Assignment, fields: Mapping[str, Any]) -> dict[str, Any]:
    cleaners = {
        "title": lambda value: clean_text("title", value, required=False),
        "members": lambda value: people_named(assignment, value),
        "closesAt": lambda value: clean_time("closesAt", value),
    }
    return clean_fields(cleaners, fields)


def _require_teams(assignment: Assignment) -> None:
    if assignment.individual:
        raise Refused("", _("Each student works alone in this assignment, so it has no teams to choose."))


def create(*, actor: Actor, assignment: Assignment, name: str, fields: Mapping[str, Any]) -> Team:
    """Its `members` must have no other team. To move someone, use `update` or `set_teams`."""
    with budgets.kept(assignment.workspace):
        seats.require_changeable(actor, assignment)
        name, values = names.clean_name("name", name), _clean(assignment, fields)
        if existing := assignment.teams.filter(name=name).first():
            deleted = _("`%s` was deleted and its work is still kept. Restore it, or choose another name.")
            raise Refused("name", (deleted if existing.deleted_at else _("`%s` already exists.")) % name)
        members = values.get("members", [])
        if taken := access.seated(assignment).filter(tenant__in=members).select_related("tenant", "team").first():
            words = {"person": taken.tenant.name, "team": taken.team.name}
            raise Refused("members", _("`%(person)s` is already in the team `%(team)s`.") % words)
        if assignment.individual and (len(members) != 1 or assignment.teams.filter(student=members[0]).exists()):
            raise Refused("members", _("In an individual assignment, name one student who has had no namespace yet."))
        student = members[0].pk if assignment.individual else None
        [team] = seats.add_teams(actor, assignment, [{"name": name, "student_id": student}])
        _store(actor, team, values)
        return team


def update(*, actor: Actor, team: Team, changes: Mapping[str, Any]) -> None:
    """`members` replaces the list, and moves those who were in another team. `closesAt` extends or reopens."""
    with budgets.kept(team.assignment.workspace, "closesAt"):
        _require_changeable(actor, team)
        _store(actor, team, _clean(team.assignment, changes))


def _require_changeable(actor: Actor, team: Team, *, deleted_too: bool = False) -> None:
    seats.refresh(team, deleted_too=deleted_too)
    seats.require_changeable(actor, team.assignment)


def _store(actor: Actor, team: Team, values: Mapping[str, Any]) -> None:
    assignment, deadline = team.assignment, team.deadline
    closes_at = values.get("closesAt", team.closes_at)
    if closes_at and closes_at != team.closes_at:
        dates.refuse_typed_past(actor, "closesAt", closes_at)
        if assignment.opens_at and closes_at <= assignment.opens_at:
            raise Refused("closesAt", _("It must close after it opens."))
        rules.check_extension(actor, assignment, closes_at)
    if "members" in values:
        if assignment.individual and any(tenant.pk != team.student_id for tenant in values["members"]):
            raise Refused("members", _("In an individual assignment, a namespace is for its own student alone."))
        leaving = dict.fromkeys(member.tenant for member in team.members.select_related("tenant"))
        seats.store(actor, assignment, leaving | dict.fromkeys(values["members"], team))
    _edit(actor, team, "update", title=values.get("title", team.title), closes_at=closes_at)
    if team.deadline != deadline:
        mail.tell_of_deadline(assignment, assignment.teams.filter(pk=team.pk))


def _edit(actor: Actor, team: Team, action: str, **fields: Any) -> None:
    if before := {name: getattr(team, name) for name, value in fields.items() if getattr(team, name) != value}:
        for name in before:
            setattr(team, name, fields[name])
        team.save(update_fields=list(before))
        old, new = ({as_field(name): values[name] for name in before} for values in (before, fields))
        _audit(actor, team, action, before=old, after=new)
        restores.note_revocation()
        changes.teams_changed(Team.objects.filter(pk=team.pk))


def _audit(actor: Actor, team: Team, action: str, **details: Any) -> None:
    record(actor, action, Team.kind, team.key, workspace=team.assignment.workspace.name, **details)


def set_teams(*, actor: Actor, assignment: Assignment, groups: Mapping[str, Iterable[Tenant | Invitation]]) -> int:
    """Put people in the team that has their group's name, which is made if need be. Returns how many moved.

    Whoever is not named stays where they are, and whoever is not in the course is passed over. An invited person takes
    their place when they are enrolled. If nothing differs, nothing is written.
    """
    with budgets.kept(assignment.workspace):
        seats.require_changeable(actor, assignment)
        _require_teams(assignment)
        if len(groups) > MAX_TEAMS:
            raise Refused("groups", _("An assignment can be given %d teams at a time at most.") % MAX_TEAMS)
        titles = _titles(assignment, groups)
        teams = teams_titled(assignment, titles.values())
        new = [title for title in dict.fromkeys(titles.values()) if title not in teams]
        wishes = [{"name": seats.name_for(title), "title": title} for title in new]
        teams |= dict(zip(new, seats.add_teams(actor, assignment, wishes), strict=True))
        _keep_places(assignment, {one: teams[title] for one, title in titles.items() if isinstance(one, Invitation)})
        return seats.store(
            actor, assignment, {one: teams[title] for one, title in titles.items() if isinstance(one, Tenant)}
        )


def _titles(
    assignment: Assignment, groups: Mapping[str, Iterable[Tenant | Invitation]]
) -> dict[Tenant | Invitation, str]:
    enrolled = set(access.enrolled(assignment.workspace).values_list("tenant_id", flat=True))
    titles: dict[Tenant | Invitation, str] = {}
    for group, people in groups.items():
        title = clean_text("groups", group)
        for person in people:
            belongs = (
                person.pk in enrolled if isinstance(person, Tenant) else person.workspace_id == assignment.workspace_id
            )
            if belongs and titles.setdefault(person, title) != title:
                message = _("`%(person)s` is in both “%(one)s” and “%(other)s”. A person can be in one team only.")
                raise Refused("groups", message % {"person": person, "one": titles[person], "other": title})
    return titles


def teams_titled(assignment: Assignment, titles: Collection[str]) -> dict[str, Team]:
    """The team that each of these stands for, if any: by its title, or else by its name."""
    teams = list(assignment.teams.filter(deleted_at=None).order_by("-id"))
    known = {team.name: team for team in teams} | {team.title: team for team in teams}
    return {title: known[title] for title in titles if title in known}


def _keep_places(assignment: Assignment, wanted: Mapping[Invitation, Team]) -> None:
    places = Team.invitations.through
    present = places.objects.filter(team__assignment=assignment, invitation__in=list(wanted))
    kept = set(present.values_list("invitation_id", "team_id"))
    if new := {one.pk: team.pk for one, team in wanted.items() if (one.pk, team.pk) not in kept}:
        present.filter(invitation__in=list(new)).delete()
        places.objects.bulk_create(places(invitation_id=one, team_id=team) for one, team in new.items())


@writing()
def take_out(*, actor: Actor, assignment: Assignment, tenants: Collection[Tenant]) -> int:
    """They lose their access, and their team keeps all work. This also withdraws someone from an exam."""
    seats.require_changeable(actor, assignment)
    return seats.store(actor, assignment, dict.fromkeys(tenants))


def give_own(*, actor: Actor, assignment: Assignment, tenants: Collection[Tenant]) -> None:
    """Undo `take_out` in an individual assignment, or serve someone who joined after it closed."""
    with budgets.kept(assignment.workspace):
        seats.require_changeable(actor, assignment)
        if not assignment.individual:
            raise Refused("", _("This assignment is done in teams. Name a team for them."))
        placing.give_own(actor, assignment, list(tenants))


def set_running(*, actor: Actor, team: Team, running: bool) -> None:
    """Staff run a team's workloads for a while, to try or to mark them. Its members still cannot write."""
    with budgets.kept(team.assignment.workspace):
        enrolment.require_staff(actor, team.assignment.workspace.name)
        seats.refresh(team)
        seats.refresh(team.assignment)
        enrolment.require_active(team.assignment.workspace)
        if running and team.phase == Phase.OPEN:
            raise Refused("", _("This team is at work, so its workloads run already."))
        until = (timezone.now() + RUN_FOR).replace(microsecond=0) if running else None
        _edit(actor, team, "run workloads" if running else "stop workloads", marking_until=until)


@writing()
def delete(*, actor: Actor, team: Team) -> None:
    """Its members lose access and its workloads stop. Its volumes stay for the grace period."""
    _require_changeable(actor, team, deleted_too=True)
    if not team.deleted_at:
        told = mail.readers(team.assignment, team.assignment.teams.filter(pk=team.pk))
        changes.delete(team)
        _audit(actor, team, "delete")
        mail.tell_of_deletion(team, told)
        placing.catch_up(team.assignment.workspace.name)


def restore(*, actor: Actor, team: Team) -> None:
    """With those of its members who have not joined another team since."""
    with budgets.kept(team.assignment.workspace):
        _require_changeable(actor, team, deleted_too=True)
        if team.deleted_at:
            changes.restore(team)
            _audit(actor, team, "restore")
            mail.tell_of_restore(team, mail.readers(team.assignment, team.assignment.teams.filter(pk=team.pk)))
