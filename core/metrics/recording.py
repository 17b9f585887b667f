"""Counting costs no query: a process adds up in memory, and hands that over every few seconds and as it stops."""

import logging
import threading
from bisect import bisect_left
from collections import defaultdict

from django.db import Error, connection, transaction
from django.db.models import F

from core.metrics.models import Tally

logger = logging.getLogger(__name__)

PASSES, PASS_SECONDS, SYNC_SECONDS = "passes", "pass_seconds", "sync_seconds"
DRIFT_REPAIRS, WATCHER_LAG = "drift_repairs", "watcher_lag_seconds"
BOUNDS = (0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600)
BUCKETS = (*map(str, BOUNDS), "+Inf")
FLUSH_SECONDS = 10

_unsaved: dict[tuple[str, str, str], float] = defaultdict(float)
_lock = threading.Lock()  # guards that and the timer
_flushing = threading.Lock()  # so that a process does not end in the middle of its timer's flush
_timer: threading.Timer | None = None
_by_timer = False


def flush_by_timer() -> None:
    """For a worker, whose processes may sit idle for any time after their last count."""
    global _by_timer
    _by_timer = True


def count(name: str, kind: str, part: str = "", amount: float = 1) -> None:
    global _timer
    with _lock:
        _unsaved[name, kind, part] += amount
        if _by_timer and _timer is None:
            _timer = threading.Timer(FLUSH_SECONDS, _flush_in_thread)
            _timer.daemon = True
            _timer.start()


def observe(name: str, kind: str, seconds: float) -> None:
    count(name, kind, BUCKETS[bisect_left(BOUNDS, seconds)])
    count(name, kind, "sum", max(seconds, 0))


def store(name: str, value: float) -> None:
    """Set a gauge, at once."""
    if Tally.objects.filter(name=name, kind="", part="").update(value=value):  # an upsert takes a transaction
        return
    gauge = Tally(name=name, value=value)
    Tally.objects.bulk_create(
        [gauge], update_conflicts=True, unique_fields=["name", "kind", "part"], update_fields=["value"]
    )


def flush() -> None:
    """What the database does not take is kept for the next time."""
    with _flushing:
        with _lock:
            amounts = sorted(_unsaved.items())  # in one order everywhere, so that two flushes cannot deadlock
            _unsaved.clear()
        if not amounts:
            return
        series = [(dict(zip(("name", "kind", "part"), key, strict=True)), amount) for key, amount in amounts]
        try:
            Tally.objects.bulk_create([Tally(**key) for key, _amount in series], ignore_conflicts=True)
            with transaction.atomic():
                for key, amount in series:
                    Tally.objects.filter(**key).update(value=F("value") + amount)
        except Error as error:
            logger.warning("Metrics could not be saved (%s). This will be tried again.", error)
            for (name, kind, part), amount in amounts:
                count(name, kind, part, amount)


def _flush_in_thread() -> None:
    global _timer
    with _lock:
        _timer = None
    try:
        flush()
    finally:
        connection.close()
