"""A team's reconcile begins a little before its opening, so that only the writes are left when the time comes."""

import time
from dataclasses import replace
from datetime import datetime, timedelta

from django.utils import timezone

from teaching.assignments.exams import exclusive
from teaching.assignments.manifests import TeamState
from teaching.assignments.models import Team

LEAD = timedelta(seconds=0.5)


def next_reconcile(state: TeamState) -> datetime | None:
    moment = state.changes_at
    return moment - LEAD if moment and moment == _opens_at(state.team) and state.now < moment - LEAD else moment


def ahead(batch: list[TeamState]) -> list[TeamState]:
    """The batch at its opening, if that is so near for all of it, and else nothing. Let nobody in before `wait`.

    A deadline or an exam in the meantime must not wait for it. A team without `written` may have bindings already.
    A run by staff ends only with an opening that really happens.
    """
    moments = {_opens_at(one.team) if one.team.written and not one.team.marking_until else None for one in batch}
    moment = moments.pop() if len(moments) == 1 else None
    if not moment or not moment - LEAD <= batch[0].now < moment:
        return []
    meanwhile = Team.objects.filter(due_at__gt=moment - LEAD, due_at__lte=moment)
    return [] if meanwhile.exists() else [replace(state, now=moment) for state in batch]


def _opens_at(team: Team) -> datetime | None:
    """Not an exclusive exam's, whose opening changes its own teams."""
    return None if team.opened_at or team.assignment.exclusive else team.assignment.opens_at


def wait(early: list[TeamState]) -> set[int]:
    """Until their time. Returns the teams that an edit or an exam has changed meanwhile, which are due again."""
    if not early:
        return set()
    while (left := (early[0].now - timezone.now()).total_seconds()) > 0:
        time.sleep(left)
    exclusive.review()
    known = {state.team.pk: state.team.generation for state in early}
    return {pk for pk, _ in known.items() - set(Team.objects.filter(pk__in=known).values_list("pk", "generation"))}
