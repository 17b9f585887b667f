"""Keeping pods and their last logs before the deadline stops them. Kubernetes deletes a pod's logs with it.

Members' rights have ended by then. But a shell that is already open lasts as long as its pod, so this has a time limit.
"""

import logging
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from itertools import accumulate, groupby

from django.conf import settings
from django.utils import timezone

from core.errors import Fault
from core.kube import kinds, readers
from core.kube.kinds import Object, name_of, namespace_of, uid_of
from core.kube.quick import QuickClient
from core.text import without_nul
from core.transactions import writing
from teaching.assignments.collection import exports
from teaching.assignments.models import KeptPod, Team
from teaching.assignments.starter import account

logger = logging.getLogger(__name__)

SECONDS = 5  # for all teams of a call
LINES = 1000
LOG_BYTES = 256 * 1024
TEAM_BYTES = 1024 * 1024
MOST_PODS = 50


def keep(pods: Mapping[Team, list[Object]]) -> None:
    """Call this outside any transaction. A log that cannot be read is noted as such, and holds nothing up."""
    known = set(KeptPod.objects.filter(team__in=list(pods)).values_list("manifest__metadata__uid", flat=True))
    new = {team: [pod for pod in listed if _is_news(team, pod, known)] for team, listed in pods.items()}
    if not (new := {team: listed for team, listed in new.items() if listed}):
        return
    with ThreadPoolExecutor(settings.PORTAL_SYNC_THREADS) as threads:
        read = list(threads.map(partial(_read_team, until=time.monotonic() + SECONDS), new, new.values()))
    with writing():
        still_there = set(Team.objects.filter(pk__in=[team.pk for team in new]).values_list("pk", flat=True))
        # Those of an earlier deadline give way. Those of a worker that died halfway through this one stay.
        for deadline in {team.deadline for team in new}:
            teams = [team.pk for team in new if team.deadline == deadline]
            KeptPod.objects.filter(team__in=teams, kept_at__lt=deadline or timezone.now()).delete()
        rows = [row for rows in read for row in rows if row.team_id in still_there]
        for some in _by_size(rows):
            KeptPod.objects.bulk_create(some, batch_size=MOST_PODS, ignore_conflicts=True)


def _by_size(rows: list[KeptPod]) -> Iterator[list[KeptPod]]:
    """So that one statement holds about as much of the logs as one team may have."""
    ends = accumulate(sum(len(log or "") for log in row.logs.values()) for row in rows)
    for _, group in groupby(zip(ends, rows, strict=True), key=lambda pair: pair[0] // TEAM_BYTES):
        yield [row for _, row in group]


def _is_news(team: Team, pod: Object, known: set[str]) -> bool:
    """A pod that started after the team had closed is one that staff ran."""
    is_teams = not team.closed_at or datetime.fromisoformat(pod["metadata"]["creationTimestamp"]) <= team.closed_at
    return is_teams and uid_of(pod) not in known and not readers.is_reader(pod)


def _read_team(team: Team, pods: list[Object], *, until: float) -> list[KeptPod]:
    newest = sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"], reverse=True)[:MOST_PODS]
    share = min(LOG_BYTES, TEAM_BYTES // max(sum(len(logs_of(pod)) for pod in newest), 1))
    rows = []
    for pod in newest:
        manifest = without_nul(exports.manifest(kinds.POD, pod))
        manifest["metadata"]["uid"] = uid_of(pod)
        logs = {name: _read(pod, query, share, until) for name, query in logs_of(pod).items()}
        rows.append(KeptPod(team=team, name=name_of(pod), manifest=manifest, logs=logs))
    return rows


def logs_of(pod: Object) -> dict[str, Object]:
    """The query for each log that a pod has, by a name for its file."""
    status, found = pod.get("status", {}), {}
    for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        name = container["name"]
        if container.get("state", {}).keys() & {"running", "terminated"}:
            found[name] = {"container": name}
        if "terminated" in container.get("lastState", {}):
            found[f"{name}.previous"] = {"container": name, "previous": "true"}
    return found


def _read(pod: Object, query: Object, size: int, until: float) -> str | None:
    if (left := until - time.monotonic()) <= 0:
        return None
    try:
        return tail(account.client(min(left, 2)), pod, query, size)
    except Fault as fault:
        logger.warning("A log of %s was not kept: %s", kinds.key_of(pod), fault)
        return None


def tail(client: QuickClient, pod: Object, query: Object, size: int = LOG_BYTES) -> str:
    """The API server cuts a log off at its end, so where the lines are long, fewer of them are asked for."""
    path = f"{kinds.POD.path(name_of(pod), namespace_of(pod))}/log"
    for lines in (LINES, LINES // 50):
        data = client.text(path, query | {"tailLines": str(lines), "timestamps": "true"}, 4 * LOG_BYTES)
        if len(data) < 4 * LOG_BYTES:
            break
    return without_nul(data[-size:].decode(errors="replace"))
