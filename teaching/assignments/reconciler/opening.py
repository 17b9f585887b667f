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
    return moment - LEAD if moment and moment == _opens_at(state) else moment


def ahead(state: TeamState) -> TeamState:
    """At its opening, if that is so near. Nobody may be let in by that before `wait`."""
    moment = _opens_at(state)
    return replace(state, now=moment) if moment and state.now < moment <= state.now + LEAD else state


def _opens_at(state: TeamState) -> datetime | None:
    return None if state.team.opened_at else state.team.assignment.opens_at


def wait(early: list[TeamState]) -> set[int]:
    """Until their time. Returns the teams that an edit or an exam has changed meanwhile, which are due again."""
    if not early:
        return set()
    moment = max(state.now for state in early)
    while (left := (moment - timezone.now()).total_seconds()) > 0:
        time.sleep(left)
    exclusive.review()
    known = {state.team.pk: state.team.generation for state in early}
    return {pk for pk, _ in known.items() - set(Team.objects.filter(pk__in=known).values_list("pk", "generation"))}
