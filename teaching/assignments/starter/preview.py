"""What a push of the corrected starter would do in each team's namespace. It reads the cluster and changes nothing."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from django.conf import settings

from core.errors import Fault
from core.kube import kinds
from core.kube.quick import LIMIT_SECONDS, QuickClient
from teaching.assignments.models import Team
from teaching.assignments.starter import account, hand_out
from teaching.assignments.starter.receipts import StarterReceipt
from tenants.workloads.pasted import describe

SECONDS = 10  # the teams that are left then count as not checked


@dataclass(frozen=True)
class PushEffect:
    team: Team
    is_checked: bool = True
    corrected: list[str] = field(default_factory=list)  # objects that the team has not touched
    overwritten: list[str] = field(default_factory=list)  # and those that it has
    dropped: list[str] = field(default_factory=list)  # no longer in the starter


def effects(teams: list[Team]) -> list[PushEffect]:
    """Raises `Fault` if the first team cannot be checked, so that a cluster that is down is asked only once."""
    until = time.monotonic() + SECONDS

    def attempt(team: Team) -> PushEffect:
        try:
            return _effect(team) if time.monotonic() < until else PushEffect(team, is_checked=False)
        except Fault:
            return PushEffect(team, is_checked=False)

    with ThreadPoolExecutor(settings.PORTAL_SYNC_THREADS) as threads:
        return [*map(_effect, teams[:1]), *threads.map(attempt, teams[1:])]


def _effect(team: Team) -> PushEffect:
    namespace = QuickClient().get(kinds.NAMESPACE, team.namespace.name) if team.namespace.usable else None
    if not (receipt := StarterReceipt.of(namespace) if namespace else None):
        return PushEffect(team)  # its first hand-out is yet to come, and will be of the new starter
    found = list(hand_out.differences(account.client(LIMIT_SECONDS), team, receipt, corrections_only=True))
    return PushEffect(
        team,
        corrected=[describe(one.wanted) for one in found if not one.is_teams_work],
        overwritten=[describe(one.wanted) for one in found if one.is_teams_work],
        dropped=sorted(receipt.objects.keys() - set(map(describe, hand_out.objects_for(team)))),
    )
