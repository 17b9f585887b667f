"""A roster's column of groups, as the mapping that `teams.set_teams` takes. It enrols nobody."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.core import signing
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import Refused
from teaching.assignments import access
from teaching.assignments.models import Assignment
from teaching.rosters import files
from teaching.rosters import services as rosters
from teaching.rosters.known import KnownPeople
from tenants.enrolment.models import Invitation, Profile, Role
from tenants.models import Tenant


@dataclass(frozen=True)
class RosterGroups:
    groups: dict[str, list[Tenant | Invitation]]
    passed_over: list[str]  # a sentence for each line that puts nobody in a team

    def signed(self) -> str:
        """For a preview to carry until it is confirmed."""
        ids = [[title, [[isinstance(one, Tenant), one.pk] for one in people]] for title, people in self.groups.items()]
        return signing.dumps(ids, salt=__name__, compress=True)


def from_signed(text: str) -> dict[str, list[Tenant | Invitation]]:
    """Without those who are gone since, as is an invitation that was taken up."""
    try:
        ids = signing.loads(text, salt=__name__)
    except signing.BadSignature:
        raise Refused("", _("This preview is no longer valid. Upload the roster again.")) from None
    found: dict[bool, dict[int, Any]] = {
        kind: model.objects.in_bulk([pk for _title, people in ids for is_tenant, pk in people if is_tenant == kind])
        for kind, model in ((True, Tenant), (False, Invitation))
    }
    return {title: [found[kind][pk] for kind, pk in people if pk in found[kind]] for title, people in ids}


def read(*, actor: Actor, assignment: Assignment, data: bytes | str, field: str = "file") -> RosterGroups:
    access.require_manager(actor, assignment)
    try:
        roster = rosters.read(data, field=field)
    except files.Ambiguous:
        message = _("It is not clear which column names the people. Give it the heading “Username” or “E-mail”.")
        raise Refused(field, message) from None
    if (titles := roster.table.groups) is None:
        raise Refused(field, _("No column names the teams. Give it the heading “Team” or “Group”."))
    known = KnownPeople(assignment.workspace, roster.rows)
    groups: dict[str, list[Tenant | Invitation]] = defaultdict(list)
    passed_over = []
    for row in roster.rows:
        if row.skipped and not (row.username or row.email):
            continue  # headings and footers
        found, title = _person(known, row), " ".join(titles.get(row.line, "").split())
        if found and title and not (row.problem or row.skipped):
            groups[title].append(found)
        else:
            reason = row.problem or row.skipped or (_("No group.") if found else _("Not in this course."))
            words = {"line": row.line, "person": row.username or row.email or "?", "reason": reason}
            passed_over.append(_("Line %(line)d (%(person)s): %(reason)s") % words)
    if not groups:
        message = _("Nobody in this list has a group and is in the course. Import the roster into the course first.")
        raise Refused(field, message)
    return RosterGroups(dict(groups), passed_over)


def _person(known: KnownPeople, row: files.Row) -> Tenant | Invitation | None:
    person = Profile(row.username or "", row.email or "")
    tenant = known.tenant(person)
    if tenant and known.role_of(tenant) not in (None, Role.CANDIDATE):
        return tenant
    return next(iter(known.invitations_of(person)), None)
