"""Making, changing, deleting and restoring an assignment."""

import copy
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from core import dates, names
from core.actor import Actor
from core.audit.models import record, record_many
from core.errors import Refused
from core.fields import Cleaners, as_attributes, as_field, clean_fields
from core.quota import Quota, clean_quota, keeping
from core.sync import edits, restores
from core.text import clean_flag, clean_text, clean_time
from core.transactions import writing
from teaching.assignments import access, mail
from teaching.assignments import changes as engine
from teaching.assignments.exams import rules, traffic
from teaching.assignments.models import Assignment, Phase, Team
from teaching.assignments.services import budgets, placing, seats
from teaching.assignments.starter import dry_run, reading
from tenants.enrolment import access as enrolment
from workspaces.models import Workspace

MAX_ASSIGNMENTS = 200  # in a workspace, the deleted included
MAX_DESCRIPTION = 10_000
FIELDS: Cleaners = {
    "title": lambda value: clean_text("title", value),
    "description": lambda value: clean_text("description", value, limit=MAX_DESCRIPTION, required=False, lines=True),
    "quota": lambda value: clean_quota(value, min_instances=0),
    "opensAt": lambda value: clean_time("opensAt", value),
    "closesAt": lambda value: clean_time("closesAt", value),
    "starter": reading.clean,
    "individual": lambda value: clean_flag("individual", value),
    "teamSize": seats.clean_size,
    "selfService": lambda value: clean_flag("selfService", value),
    "internet": lambda value: clean_flag("internet", value),
    "allowedTraffic": traffic.clean,
    "exclusive": lambda value: clean_flag("exclusive", value),
    "rbac": lambda value: clean_flag("rbac", value),
}
_DECIDE_THE_DRY_RUN = {"starter", "quota", "rbac", "internet"}


def _clean_name(value: object) -> str:
    name = names.clean_name("name", value)
    if not re.fullmatch(rf"[^.]{{1,{names.MAX_LABEL}}}", name):
        raise Refused("name", _("Use %d characters at most, and no dot.") % names.MAX_LABEL)
    return name


def free_name(workspace: Workspace, title: str) -> str:
    """For a form, which asks only for the title."""
    taken, stem = set(workspace.assignments.values_list("name", flat=True)), seats.name_for(title) or "assignment"
    return next(name for name in seats.variants(stem) if name not in taken)


def _draft(actor: Actor, stored: Assignment, fields: Mapping[str, Any]) -> tuple[Assignment, dict[str, Any]]:
    """The assignment as it would be, and the old value of each attribute that differs."""
    given = {**fields, "quota": keeping(stored.quota, fields["quota"])} if "quota" in fields else fields
    values = as_attributes(clean_fields(FIELDS, given, required=() if stored.pk else ("title", "quota")))
    before = {name: getattr(stored, name) for name, value in values.items() if getattr(stored, name) != value}
    draft = copy.copy(stored)
    for name in before:
        setattr(draft, name, values[name])
    dates.refuse_typed_past(actor, "closesAt", draft.closes_at, stored.closes_at)
    if draft.opens_at and draft.closes_at and draft.closes_at <= draft.opens_at:
        raise Refused("closesAt", _("It must close after it opens."))
    if draft.individual and (draft.team_size or draft.self_service):
        raise Refused("teamSize", _("An individual assignment has no team size, and no teams to choose."))
    if draft.self_service and not draft.team_size:
        raise Refused("teamSize", _("Say how many people a team may have."))
    if stored.pk and "individual" in before and stored.teams.exists():
        raise Refused("individual", _("It has namespaces already, so this cannot change. Make a copy instead."))
    rules.check(actor, draft)
    return draft, before


def _require_fit(draft: Assignment) -> None:
    """Also for the teams that are yet to be made, so that no student is the first to hear that there is no room."""
    lines = budgets.fit(draft, placing.expected_teams(draft))
    if not all(line.fits for line in lines):
        raise budgets.refusal(lines, "quota")


def _require_place(workspace: Workspace, name: str) -> None:
    enrolment.require_active(workspace)
    if existing := workspace.assignments.filter(name=name).first():
        deleted = _("`%s` was deleted and its work is still kept. Restore it, or choose another name.")
        raise Refused("name", (deleted if existing.deleted_at else _("`%s` already exists.")) % name)
    if workspace.assignments.count() >= MAX_ASSIGNMENTS:
        raise Refused("", _("A workspace can have %d assignments at most.") % MAX_ASSIGNMENTS)


def create(*, actor: Actor, workspace: Workspace, name: str, fields: Mapping[str, Any]) -> Assignment:
    """A starter is tried in the cluster first, so call this outside any transaction. That can raise `Fault`."""
    enrolment.require_manager(actor, workspace.name)
    blank = Assignment(workspace=workspace, name=_clean_name(name))
    _require_place(workspace, blank.name)
    if (draft := _draft(actor, blank, fields)[0]).starter:
        _require_fit(draft)
        dry_run.check(draft)
    with budgets.kept(workspace, "quota"):
        enrolment.require_manager(actor, workspace.name)
        edits.refresh(workspace)
        _require_place(workspace, blank.name)
        assignment, before = _draft(actor, blank, fields)
        _require_fit(assignment)
        assignment.save()
        _audit(actor, assignment, "create", after=_shown(vars(assignment), before))
        engine.assignment_changed(assignment)
        if assignment.individual or placing.deals_at_random(assignment):
            placing.place_rest(actor=actor, assignment=assignment)
        return assignment


def update(*, actor: Actor, assignment: Assignment, changes: Mapping[str, Any]) -> None:
    """Call it outside any transaction, like `create`. A new starter reaches only the namespaces that have had none."""
    seats.require_changeable(actor, assignment)
    draft, before = _draft(actor, assignment, changes)
    if draft.starter and before.keys() & _DECIDE_THE_DRY_RUN:
        dry_run.check(draft)
    with writing():
        with budgets.kept(assignment.workspace, "quota" if "quota" in before else ""):
            seats.require_changeable(actor, assignment)
            draft, before = _draft(actor, assignment, changes)
            if "quota" in before and Quota.of(draft.quota).exceeds(Quota.of(assignment.quota)):
                _require_fit(draft)
            _store(actor, draft, before)
            if placing.deals_at_random(draft) and not placing.deals_at_random(assignment):
                placing.place_rest(actor=actor, assignment=draft)
        assignment.refresh_from_db()
        if before:
            placing.catch_up(assignment.workspace.name)


def _store(actor: Actor, draft: Assignment, before: Mapping[str, Any]) -> None:
    if not before:
        return
    draft.save(update_fields=list(before))
    _drop_overtaken_extensions(draft, before.get("closes_at", draft.closes_at))
    _audit(actor, draft, "update", before=_shown(before, before), after=_shown(vars(draft), before))
    restores.note_revocation()
    engine.assignment_changed(draft)
    if "closes_at" in before:
        mail.tell_of_deadline(draft, draft.teams.filter(closes_at=None))


def _drop_overtaken_extensions(assignment: Assignment, old: datetime | None) -> None:
    """A later deadline for everyone must not leave those who had an extension with less time than the rest."""
    new, extended = assignment.closes_at, assignment.teams.exclude(closes_at=None)
    if old and (new is None or new > old):
        extended.filter(closes_at__gte=old, **({"closes_at__lte": new} if new else {})).update(closes_at=None)
    if assignment.opens_at:
        extended.filter(closes_at__lte=assignment.opens_at).update(closes_at=None)


def _shown(values: Mapping[str, Any], attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The trail gives the starter's length only: it is long, and may hold Secrets."""
    shown = {as_field(name): values[name] for name in attributes}
    return shown | ({"starter": f"{len(shown['starter'])} characters"} if "starter" in shown else {})


def _audit(actor: Actor, assignment: Assignment, action: str, **details: Any) -> None:
    name = str(assignment)[-names.MAX_NAME :]
    record(actor, action, Assignment.kind, name, workspace=assignment.workspace.name, **details)


@writing()
def delete(*, actor: Actor, assignment: Assignment) -> None:
    """Access ends and workloads stop. Volumes stay for the grace period."""
    access.require_manager(actor, assignment)
    seats.refresh(assignment, deleted_too=True)
    if not assignment.deleted_at:
        told = mail.readers(assignment, assignment.teams.all())
        engine.delete(assignment)
        _audit(actor, assignment, "delete")
        mail.tell_of_deletion(assignment, told)
        placing.catch_up(assignment.workspace.name)


@writing()
def restore(*, actor: Actor, assignment: Assignment) -> None:
    with budgets.kept(assignment.workspace):
        access.require_manager(actor, assignment)
        seats.refresh(assignment, deleted_too=True)
        if not assignment.deleted_at:
            return
        enrolment.require_active(assignment.workspace)
        if assignment.exclusive and assignment.phase != Phase.CLOSED:
            times = {"opens_at": assignment.opens_at, "closes_at": assignment.closes_at}
            rules.check(actor, Assignment(workspace=assignment.workspace, exclusive=True, **times))  # it is held anew
        engine.restore(assignment)
        _audit(actor, assignment, "restore")
        mail.tell_of_restore(assignment, mail.readers(assignment, assignment.teams.all()))
    placing.catch_up(assignment.workspace.name)


@writing()
def close_term(*, actor: Actor, workspace: Workspace) -> None:
    """A new term's students must not be handed last term's open assignments. All work stays.

    Of one that has yet to open, the teams that nobody is left in go, so that they take none of the budget.
    """
    enrolment.require_manager(actor, workspace.name)
    now = timezone.now().replace(microsecond=0)
    extended = Team.objects.filter(assignment__workspace=workspace, closes_at__gt=now).exclude(
        assignment__opens_at__gt=now
    )
    engine.teams_changed(extended)
    extended.update(closes_at=now)
    for assignment in workspace.assignments.filter(deleted_at=None):
        if assignment.phase == Phase.OPEN:
            before, assignment.closes_at = {"closes_at": assignment.closes_at}, now
            _store(actor, assignment, before)
        elif assignment.phase == Phase.BEFORE:
            kept = access.seated(assignment).values("team_id")
            empty = list(assignment.teams.filter(deleted_at=None, opened_at=None).exclude(pk__in=kept))
            for team in empty:
                engine.delete(team)
            record_many(
                actor, Team.kind, [{"name": one.key} for one in empty], action="delete", workspace=workspace.name
            )
