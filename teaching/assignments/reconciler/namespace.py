"""One team's namespace: take access away, then give what is due. A dry run uses these too. They use no database."""

import hashlib
from dataclasses import replace

import msgspec
from django.utils import timezone

from core.kube import apply, kinds
from core.kube.client import ClusterClient
from core.kube.kinds import name_of, uid_of
from core.sync import namespaces
from core.sync.batch import Steps
from core.sync.namespaces import DesiredState
from core.text import time_or_none
from teaching.assignments import manifests, records
from teaching.assignments.manifests import PodRule, TeamState
from teaching.assignments.models import Phase
from teaching.assignments.reconciler.recovery import ClusterIsNewer
from teaching.assignments.starter import hand_out


def end_access(cluster: ClusterClient, state: TeamState) -> None:
    """Correct the bindings that exist, and note on the team when it has closed."""
    team, home = state.team, state.team.namespace.name
    live, was_open = cluster.get(kinds.NAMESPACE, home), bool(team.opened_at)
    if live and (uid_of(live) == team.namespace.uid or team.owner.has_marked(live)):
        if records.is_newer(team, live):
            raise ClusterIsNewer(live)
        for wanted in (*state.member_bindings, *state.staff_bindings):
            if present := cluster.get(kinds.ROLE_BINDING, name_of(wanted), home):
                was_open = was_open or name_of(wanted) == manifests.MEMBERS
                if wanted["subjects"]:
                    apply.converge(cluster, wanted, present)
                else:
                    cluster.delete(kinds.ROLE_BINDING, present)
    if state.want is DesiredState.OPEN and state.phase is not Phase.CLOSED:
        team.closed_at = None
    elif not team.closed_at:
        team.closed_at = timezone.now() if was_open or state.phase is not Phase.CLOSED else team.deadline


def converge(cluster: ClusterClient, state: TeamState, steps: Steps, applied: dict[str, str]) -> None:
    """The namespace with its guards and the staff, then the starter, and last the members.

    `applied` says what the last reconcile is known to have left, and is brought up to date.
    """
    team, home = state.team, state.team.namespace.name
    _converge_plan(cluster, state, applied)
    if not team.namespace.usable:
        return
    _note_opening(cluster, state)
    earlier = len(steps.faults)
    if state.pods is not PodRule.STOP and (live := cluster.get(kinds.NAMESPACE, home)):
        with steps.step():
            hand_out.converge(cluster, team, live)
    if team.opened_at or len(steps.faults) == earlier:
        for binding in state.member_bindings:
            if binding["subjects"]:
                apply.ensure(cluster, binding)
        _note_opening(cluster, state)


def _converge_plan(cluster: ClusterClient, state: TeamState, applied: dict[str, str]) -> None:
    """Every edit raises the generation. The rest of `occasion` is all by which the clock changes a plan."""
    team = state.team
    occasion = f"{team.generation} {state.want.name} {state.pods} {team.closed_at} {team.marking_until}"
    if applied.get("occasion") != occasion:
        plan = manifests.namespace_plan(state, cluster.get(kinds.NAMESPACE, team.namespace.name))
        guards = hashlib.sha256(msgspec.json.encode(plan.guards)).hexdigest()
        is_guarded = applied.get("guards") == guards
        namespaces.converge(cluster, team.namespace, replace(plan, guards=[]) if is_guarded else plan)
        applied |= {"occasion": occasion, "guards": guards}


def _note_opening(cluster: ClusterClient, state: TeamState) -> None:
    """By the cluster's own word, which outlasts a worker and a database."""
    team = state.team
    if state.phase is Phase.BEFORE:
        team.opened_at = None
    elif not team.opened_at and (readers := cluster.get(kinds.ROLE_BINDING, manifests.READERS, team.namespace.name)):
        since = time_or_none(readers["metadata"].get("creationTimestamp")) or state.now
        if not team.closed_at or since <= team.closed_at:
            team.opened_at = max(since, team.assignment.opens_at or since)
