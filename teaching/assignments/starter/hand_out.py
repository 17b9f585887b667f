"""Applying the starter to a team's namespace: once by itself, and again when someone asks. It never uses the database.

The first time, members are let in only after the receipt is written. So a worker that dies before that leaves a
namespace that nobody has worked in, and the next one starts over.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext_noop

from core.errors import Fault, Refused
from core.kube import kinds
from core.kube.client import ClusterClient
from core.kube.dry_run import DryRunClient
from core.kube.kinds import Object
from core.kube.quick import QuickClient
from core.kube.rest import KubeError
from core.text import printable
from teaching.assignments.models import Phase, Team
from teaching.assignments.starter import account, reading, receipts
from teaching.assignments.starter.receipts import HandedObject, StarterReceipt
from tenants.workloads import applying, refusals
from tenants.workloads.pasted import describe

# What is done with the starter's objects. Volumes and the team's own objects are never deleted.
UPDATE = "update"  # those that the teacher has corrected are replaced, unless the team has changed them
OVERWRITE = "overwrite"  # they are replaced even then
RESET = "reset"  # all are put back

WAIT_SECONDS = 8
ATTEMPTS = 4  # then a refusal that should have passed counts as a real one, and members are let in
# A new namespace's bindings, quota and service account take a moment to count.
_PASSING = ('" cannot ', "status unknown for quota", '"default" not found', "the object has been modified")
_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class StarterDifference:
    """An object of the starter that a namespace does not have as the starter has it."""

    wanted: Object
    is_correction: bool  # the starter has changed since this team got it
    is_teams_work: bool  # the team has changed, deleted or made it
    path: str = ""  # if it has been handed out
    live: Object | None = None


def converge(cluster: ClusterClient, team: Team, namespace: Object) -> None:
    """`namespace` is the live one. Notes on `team`, without saving it, when that was done and what was refused."""
    receipt = StarterReceipt.of(namespace)
    if mode := _due(team, receipt):
        receipt = receipt or StarterReceipt()
        if not isinstance(cluster, DryRunClient):
            _hand_out(account.client(), team, receipt, mode)
        # Not under the version that was read: losing the receipt to another writer would repeat all this.
        cluster.patch(kinds.NAMESPACE, {"metadata": namespace["metadata"] | {"resourceVersion": None}}, receipt.patch())
    if receipt:
        team.starter_applied_at, team.starter_error = parse_datetime(receipt.at), receipt.error


def _due(team: Team, receipt: StarterReceipt | None) -> str:
    if team.phase == Phase.CLOSED:
        return ""  # staff may run it, and what they run is what was handed in
    if team.starter_asked_at and team.starter_asked_at > ((receipt and parse_datetime(receipt.asked_at)) or _NEVER):
        return team.starter_mode
    if not receipt:
        return UPDATE if team.assignment.starter else ""
    is_outdated = team.phase == Phase.BEFORE and receipt.starter != receipts.digest(team.assignment.starter)
    return UPDATE if is_outdated else ""


def objects_for(team: Team) -> list[Object]:
    return reading.objects(team.assignment.starter, team=team.name, namespace=team.namespace.name)


def differences(
    client: QuickClient, team: Team, receipt: StarterReceipt, *, corrections_only: bool
) -> Iterator[StarterDifference]:
    for wanted in objects_for(team):
        if not (handed := receipt.objects.get(describe(wanted))):
            is_worked_in = bool(team.opened_at or receipt.at)
            trials = applying.apply(client, team.namespace.name, [wanted], dry_run=True) if is_worked_in else []
            yield StarterDifference(wanted, True, any(trial.result == applying.CHANGED for trial in trials))
        elif (is_correction := handed.given != receipts.digest(wanted)) or not corrections_only:
            live = _get(client, handed.path)
            is_teams_work = not live or receipts.stored_digest(live) != handed.stored
            if is_correction or is_teams_work:
                yield StarterDifference(wanted, is_correction, is_teams_work, handed.path, live)


def _hand_out(client: QuickClient, team: Team, receipt: StarterReceipt, mode: str) -> None:
    try:
        _drop(client, receipt, {describe(item) for item in objects_for(team)})
        found = differences(client, team, receipt, corrections_only=mode != RESET)
        chosen = [one for one in found if mode != UPDATE or not one.is_teams_work]
        errors = _write(client, team, receipt, chosen)
    except Refused as refusal:  # a text that an earlier version took, or that came from the cluster
        errors = [refusal.message]
    asked_at = team.starter_asked_at or _NEVER
    receipt.starter, receipt.error = receipts.digest(team.assignment.starter), printable(" ".join(errors), 2000)
    receipt.at, receipt.asked_at = max(timezone.now(), asked_at).isoformat(), asked_at.isoformat()


def _drop(client: QuickClient, receipt: StarterReceipt, wanted: set[str]) -> None:
    """What the starter no longer has goes, unless it is a volume or the team has changed it."""
    for subject in receipt.objects.keys() - wanted:
        handed = receipt.objects.pop(subject)
        live = _get(client, handed.path)
        if live and live["kind"] != kinds.CLAIM.name and receipts.stored_digest(live) == handed.stored:
            _delete(client, handed.path)


def _write(client: QuickClient, team: Team, receipt: StarterReceipt, chosen: list[StarterDifference]) -> list[str]:
    """Returns a sentence on each object that was refused."""
    outcomes = {describe(one.wanted): outcome for one in chosen if (outcome := _replace(client, one))}
    waiting = [one.wanted for one in chosen if describe(one.wanted) not in outcomes]
    until = time.monotonic() + WAIT_SECONDS
    while waiting:
        outcomes |= {one.subject: one for one in applying.apply(client, team.namespace.name, waiting, dry_run=False)}
        waiting = [item for item in waiting if any(words in outcomes[describe(item)].said for words in _PASSING)]
        if waiting and time.monotonic() > until:
            if team.attempts < ATTEMPTS:
                raise Fault(gettext_noop("The starter is waiting: %s") % outcomes[describe(waiting[0])].said)
            break
        time.sleep(0.1 if waiting else 0)
    for one in chosen:
        if (outcome := outcomes[describe(one.wanted)]).stored:
            digests = receipts.digest(one.wanted), receipts.stored_digest(outcome.stored)
            receipt.objects[outcome.subject] = HandedObject(outcome.path, *digests)
    return [f"`{one.subject}`: {one.reason}" for one in outcomes.values() if one.refused]


def _replace(client: QuickClient, difference: StarterDifference) -> applying.ApplyOutcome | None:
    """An apply would keep the fields that the team has added. Returns nothing if an apply is still to be done."""
    wanted, path, subject = difference.wanted, difference.path, describe(difference.wanted)
    if not difference.live or wanted["kind"] == kinds.CLAIM.name:
        return None
    try:
        stored = client.request("PUT", path, wanted, {"fieldManager": "kubectl"})
    except KubeError as error:
        if error.status == 403:
            return applying.ApplyOutcome(subject, applying.REFUSED, refusals.explain(error.said))
        if error.status not in (400, 404, 422):
            raise
    else:
        if not kinds.is_terminating(stored):
            return applying.ApplyOutcome(subject, applying.CHANGED, path=path, stored=stored)
    _delete(client, path)  # a part of it cannot change, as most of a Job's
    until = time.monotonic() + WAIT_SECONDS
    while _get(client, path):
        if time.monotonic() > until:
            return applying.ApplyOutcome(
                subject, applying.REFUSED, gettext_noop("The old one is still there. Reset once it is gone.")
            )
        time.sleep(0.2)
    return None


def _get(client: QuickClient, path: str) -> Object | None:
    try:
        return client.request("GET", path)
    except KubeError as error:
        if error.status != 404:
            raise
        return None


def _delete(client: QuickClient, path: str) -> None:
    try:
        client.request("DELETE", path, {"propagationPolicy": "Background", "gracePeriodSeconds": 1})
    except KubeError as error:
        if error.status != 404:
            raise
