"""A course's groups as the teams of the assignments that a manager has chosen."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from addons.lms.listing import CourseGroups, CourseListing
from addons.lms.models import CourseLink, GroupFeed
from addons.lms.services import links, places
from core.actor import Actor
from core.audit.models import record
from core.errors import Refused
from core.transactions import writing
from teaching.assignments.models import Assignment, Phase
from teaching.assignments.services import teams
from teaching.rosters.plans import RosterAction, RosterPlan
from tenants.enrolment import access
from tenants.enrolment.models import Invitation, Role
from tenants.models import Tenant
from workspaces.models import Workspace

EVERY_GROUP = ""


def with_teams(workspace: Workspace) -> QuerySet[Assignment]:
    return Assignment.objects.filter(workspace=workspace, deleted_at=None, individual=False)


@writing()
def choose(*, actor: Actor, workspace: Workspace, sets: Mapping[str, str | None]) -> None:
    """For each assignment by name: the ID of a set of groups, `EVERY_GROUP`, or None to stop."""
    access.require_manager(actor, workspace.name)
    link = links.find(workspace)
    for name, set_id in sets.items():
        assignment = with_teams(workspace).filter(name=name).first()
        if not assignment or (set_id is not None and not link.groups_url) or (set_id and set_id not in link.group_sets):
            raise Refused("", _("`%s` cannot take its teams from these groups. Reload the page.") % name)
        feeds = GroupFeed.objects.filter(assignment=assignment)
        before = {"groups": feeds.values_list("set_id", flat=True).first()}
        if before["groups"] != set_id:
            feeds.delete()
            if set_id is not None:
                GroupFeed.objects.create(link=link, assignment=assignment, set_id=set_id)
                CourseLink.objects.filter(pk=link.pk).exclude(due_at=None).update(due_at=timezone.now())
            details = {"workspace": workspace.name, "before": before, "after": {"groups": set_id}}
            record(actor, "follow groups", Assignment.kind, str(assignment), **details)


def feed(link: CourseLink, found: CourseGroups, listing: CourseListing, plan: RosterPlan) -> None:
    """Teams are set only when the groups have changed. One assignment's refusal does not keep back the others."""
    if found.sets != link.group_sets:
        CourseLink.objects.filter(pk=link.pk).update(group_sets=found.sets)
    feeds = link.feeds.filter(assignment__deleted_at=None, assignment__individual=False)
    open_feeds = [one for one in feeds.select_related("assignment") if one.assignment.phase != Phase.CLOSED]
    students = _students(link, listing, plan) if open_feeds else {}
    problems = []
    for one in open_feeds:
        names = {key: name for key, (name, sets) in found.groups.items() if not one.set_id or one.set_id in sets}
        try:
            _pass_on(link, one, _grouped(students, names))
        except Refused as refusal:
            words = {"assignment": one.assignment.title, "problem": refusal.message}
            problems.append(_("The teams of “%(assignment)s” were left as they are. %(problem)s") % words)
    if problems:
        raise Refused("groups", " ".join(problems))


def _students(link: CourseLink, listing: CourseListing, plan: RosterPlan) -> dict[Tenant | Invitation, set[str]]:
    """Each with the IDs of their groups."""
    invited = {str(one): one for one in link.workspace.invitations.all()}
    students: dict[Tenant | Invitation, set[str]] = {}
    for step in plan.steps:
        if step.line and step.action not in (RosterAction.SKIP, RosterAction.ERROR):
            person = listing.people[step.line - 1]
            who = step.tenant or invited.get(step.person.username or step.person.email)
            if who and person.role == Role.USER:
                students[who] = set(person.groups)
    return students


def _grouped(
    students: Mapping[Tenant | Invitation, set[str]], names: Mapping[str, str]
) -> dict[str, list[Tenant | Invitation]]:
    """Someone who is in several of the groups is left where they are. Namesakes among groups stay apart."""
    titles = list(names.values())
    grouped = defaultdict(list)
    for who, keys in students.items():
        if len(theirs := keys & names.keys()) == 1:
            key = theirs.pop()
            grouped[names[key] if titles.count(names[key]) == 1 else f"{names[key]} ({key[:50]})"].append(who)
    return dict(sorted(grouped.items()))


def _pass_on(link: CourseLink, one: GroupFeed, grouped: Mapping[str, list[Tenant | Invitation]]) -> None:
    seats = sorted((title, type(who).__name__, who.pk) for title, people in grouped.items() for who in people)
    if (digest := hashlib.sha256(repr(seats).encode()).hexdigest()) != one.digest:
        with writing():
            if GroupFeed.objects.filter(pk=one.pk).update(digest=digest):
                teams.set_teams(actor=places.actor_of(link).elevated(), assignment=one.assignment, groups=grouped)
