"""What one watcher has seen of pods, and when it was looking. It uses no database.

Time counts only up to the last sign of life from the API server, so a watch that hangs adds nothing.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta

from django.utils import timezone

from core import quota
from core.kube import kinds, metadata, pods
from core.kube.kinds import Object
from core.sync.pod_watch import PodListener, PodWatch

Interval = tuple[datetime, datetime]
GIB = 2**30
HOUR = timedelta(hours=1)
SILENCE = timedelta(seconds=2.5 * PodWatch.seconds)  # after longer, as in a frozen process, events come too late


def start_of(day: date) -> datetime:
    """In UTC, since Python subtracts two times of one zone by the wall clock."""
    return datetime.combine(day, time.min, timezone.get_default_timezone()).astimezone(UTC)


def hours_by_day(since: datetime, until: datetime) -> Iterator[tuple[date, float]]:
    while since < until:
        day = timezone.localdate(since, timezone.get_default_timezone())
        end = min(until, start_of(day + timedelta(days=1)))
        yield day, (end - since) / HOUR
        since = end


def within(intervals: Iterable[Interval], since: datetime, until: datetime) -> list[Interval]:
    cut = ((max(start, since), min(end, until)) for start, end in intervals)
    return [(start, end) for start, end in cut if start < end]


@dataclass(frozen=True, slots=True)
class ReservedPod:
    uid: str
    namespace: str
    name: str
    app: str  # this and `claimed` are labels, which anyone may have written
    claimed: bool
    amounts: tuple[tuple[str, float], ...]  # cores, GiB, or a number of devices
    placed_at: str = field(compare=False)

    @classmethod
    def of(cls, pod: Object) -> "ReservedPod | None":
        """None unless the scheduler keeps room for it."""
        status, labels = pod.get("status", {}), kinds.labels_of(pod)
        if not pod["spec"].get("nodeName") or status.get("phase") in ("Succeeded", "Failed"):
            return None
        try:
            held = {name: pods.amount(pod, name) for name in ("cpu", "memory")} | pods.extended(pod)
        except ValueError:  # such as 1e999, which no node has. It must not end the watch for everyone
            return None
        placed = (
            one.get("lastTransitionTime") for one in status.get("conditions", ()) if one["type"] == "PodScheduled"
        )
        return cls(
            kinds.uid_of(pod),
            kinds.namespace_of(pod),
            kinds.name_of(pod),
            labels.get(metadata.APP, ""),
            metadata.CLAIMED in labels,
            tuple((name, float(size) / (GIB if quota.is_size(name) else 1)) for name, size in held.items()),
            next(placed, None) or status.get("startTime") or pod["metadata"]["creationTimestamp"],
        )


@dataclass(frozen=True)
class Observation:
    watched: list[Interval]
    stays: list[tuple[ReservedPod, datetime, datetime]]  # they count only within `watched`
    running: list[ReservedPod]


class Timeline(PodListener):
    def __init__(self, clock: Callable[[], datetime] = timezone.now) -> None:
        self.clock, self.heard_at = clock, datetime.min.replace(tzinfo=UTC)
        self._lock = threading.Lock()  # guards all below, and `heard_at`
        self._since: datetime | None = None  # of the unbroken watch that lasts until `heard_at`
        self._earlier: list[Interval] = []
        self._running: dict[str, tuple[ReservedPod, datetime]] = {}
        self._ended: list[tuple[ReservedPod, datetime, datetime]] = []

    def forget_pods(self) -> None:
        with self._lock:
            self._break(None)
            for _, until in self._earlier[-1:]:  # only what was watched, or lists that no watch follows would pile up
                self._ended += [(pod, since, until) for pod, since in self._running.values() if since < until]
            self._running = {}

    def see_pod(self, pod: Object, *, deleted: bool) -> None:
        uid, new = kinds.uid_of(pod), None if deleted else ReservedPod.of(pod)
        with self._lock:
            old, since = self._running.get(uid, (None, self.heard_at))
            if old == new:
                return
            now = max(self.clock(), self.heard_at)
            if old:
                self._ended.append((old, since, now))
                del self._running[uid]
            if new:
                self._running[uid] = (new, now)

    def listed_pods(self) -> None:
        with self._lock:
            self._since = self.heard_at = max(self.clock(), self.heard_at)

    def heard(self) -> None:
        with self._lock:
            now = max(self.clock(), self.heard_at)
            if now - self.heard_at > SILENCE:
                self._break(now)
            self.heard_at = now

    def _break(self, again: datetime | None) -> None:
        if self._since and self._since < self.heard_at:
            self._earlier.append((self._since, self.heard_at))
        self._since = again

    def observation(self) -> Observation | None:
        """None until some time has been watched."""
        with self._lock:
            present = [(self._since, self.heard_at)] if self._since and self._since < self.heard_at else []
            stays = [*self._ended, *((pod, since, self.heard_at) for pod, since in self._running.values())]
            watched = [*self._earlier, *present]
            last = watched[-1][1] if watched else self.heard_at
            running = [pod for pod, since, until in stays if since <= last <= until]
            return Observation(watched, stays, running) if watched else None

    def drop_until(self, counted: datetime) -> None:
        """That time is no longer claimed as watched, so a cursor that a restore sets back leaves a gap."""
        with self._lock:
            self._earlier = within(self._earlier, counted, self.heard_at)
            self._since = self._since and min(max(self._since, counted), self.heard_at)
            self._ended = [one for one in self._ended if one[2] > counted]
