"""Who may hold an exclusive exam, and for how long. The services call these inside their transactions."""

from datetime import datetime, timedelta

from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import Refused
from teaching.assignments.exams import traffic
from teaching.assignments.models import Assignment, AssignmentBudget
from tenants.exams import LONGEST
from workspaces.models import Workspace

HOURS = LONGEST // timedelta(hours=1)


def may_hold(actor: Actor, workspace: Workspace) -> bool:
    """An exam closes what other courses have granted, so an admin allows it to each manager in person."""
    examiners = AssignmentBudget.objects.filter(workspace=workspace, examiners=actor.tenant_id or 0)
    return actor.is_admin or examiners.exists()


def check(actor: Actor, draft: Assignment) -> None:
    """`draft` is the assignment as it is about to be saved. Anyone who manages it may shorten an exam or end it."""
    stored = Assignment.objects.filter(pk=draft.pk).first() if draft.pk else None
    if not stored or stored.allowed_traffic != draft.allowed_traffic:
        draft.allowed_traffic = traffic.clean(draft.allowed_traffic)
    if not draft.exclusive:
        return
    if not _is_within(draft, stored):
        _require_examiner(actor, draft)
    if not draft.opens_at or not draft.closes_at:
        message = _("An exam that closes the students’ other work needs a time to open and a time to close.")
        raise Refused("closesAt" if draft.opens_at else "opensAt", message)
    _require_short(draft, draft.closes_at)
    longer = draft.teams.filter(deleted_at=None, closes_at__gt=draft.opens_at + LONGEST).first() if stored else None
    if longer:
        message = _("The extension of %(team)s would make this exam longer than %(hours)d hours. Shorten it first.")
        raise Refused("opensAt", message % {"team": longer.display_name, "hours": HOURS})


def check_extension(actor: Actor, assignment: Assignment, closes_at: datetime | None) -> None:
    if assignment.exclusive and closes_at:
        if assignment.closes_at and closes_at > assignment.closes_at:
            _require_examiner(actor, assignment)
        _require_short(assignment, closes_at)


def _is_within(draft: Assignment, stored: Assignment | None) -> bool:
    """Whether it closes nothing at a time at which the stored one does not."""
    if not (stored and stored.exclusive and stored.opens_at and stored.closes_at):
        return False
    opens_at, closes_at = draft.opens_at or stored.opens_at, draft.closes_at or stored.closes_at
    return stored.opens_at <= opens_at and closes_at <= stored.closes_at


def _require_examiner(actor: Actor, assignment: Assignment) -> None:
    if not may_hold(actor, assignment.workspace):
        raise actor.refusal(
            _("An exam that closes the students’ other work needs an admin’s permission. Ask an admin for it.")
        )


def _require_short(assignment: Assignment, closes_at: datetime) -> None:
    if assignment.opens_at and closes_at - assignment.opens_at > LONGEST:
        message = _("An exam that closes the students’ other work can last %d hours at most, extensions included.")
        raise Refused("closesAt", message % HOURS)
