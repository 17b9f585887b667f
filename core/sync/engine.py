"""Running a pass under a lease, and deciding when the next one is due."""

import logging
import random
import time
import uuid
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from core.errors import Fault
from core.sync import controllers, passes, queue, reconcilers
from core.sync.models import Queued
from core.sync.reconcilers import Outcome
from core.text import printable
from core.transactions import writing

logger = logging.getLogger(__name__)

URGENT_ATTEMPTS = 4  # after these a failing row waits behind people's fresh edits
RACE_RETRIES = 3


class LeaseLost(Exception):
    pass


class Lease:
    """The sole right to sync a row. It runs out by itself, so a killed worker blocks nothing for long."""

    def __init__(self, model: type[Queued], pk: int) -> None:
        self.row: QuerySet[Any] = model.objects.filter(pk=pk)
        self.token = uuid.uuid4().hex
        self.held = self.row.filter(lease=self.token)
        self.renewed = 0.0

    def take(self) -> bool:
        due = self.row.filter(queue.is_due())
        return due.exists() and self._extend(due)

    def check(self) -> None:
        """Called before each write. Nobody can take a lease that has time left, so a fresh one needs no query."""
        fresh = time.monotonic() - self.renewed < settings.PORTAL_LEASE_SECONDS / 4
        if not fresh and not self._extend(self.held):
            raise LeaseLost

    def _extend(self, rows: QuerySet[Any]) -> bool:
        self.renewed = time.monotonic()
        until = timezone.now() + timedelta(seconds=settings.PORTAL_LEASE_SECONDS)
        return bool(rows.update(lease=self.token, lease_until=until))


def reconcile(kind: str, pk: int) -> None:
    """Sync a row, if it is due and nobody else is at it."""
    run: Callable[[int, Callable[[], None]], Outcome]
    if controller := controllers.of(kind):
        model, run = controller.model, partial(passes.run, controller)
    elif reconciler := reconcilers.of(kind):
        model, run = reconciler.model, reconciler.run
    else:
        return
    lease = Lease(model, pk)
    if not lease.take():
        return
    generation = lease.row.values_list("generation", flat=True).get()
    try:
        _finish(lease, generation, _attempt(run, pk, lease))
    except LeaseLost:
        # We may have written something stale after the new holder's pass.
        queue.mark_due(lease.row, bulk=True)


def _attempt(run: Callable[[int, Callable[[], None]], Outcome], pk: int, lease: Lease) -> Outcome:
    try:
        for _ in range(RACE_RETRIES):
            outcome = run(pk, lease.check)
            if not outcome.raced:
                break
    except LeaseLost:
        raise
    except Exception as error:
        logger.exception("The pass over %s %s failed", lease.row.model.kind, pk)
        return Outcome([Fault(f"Unexpected {type(error).__name__}; see the worker's log.")])
    return outcome


def back_off(attempts: int, faults: list[Fault]) -> float:
    """Seconds until the next attempt: doubling with jitter, and never sooner than a server asked."""
    delay = min(2 ** min(attempts - 1, 20), settings.PORTAL_MAX_BACKOFF_SECONDS) * random.uniform(0.5, 1)
    return max([delay, *(fault.retry_after for fault in faults)])


@writing()
def _finish(lease: Lease, generation: int, outcome: Outcome) -> None:
    row = lease.held.first()
    if row is None:
        raise LeaseLost
    now = timezone.now()
    messages = dict.fromkeys([*map(str, outcome.faults), *outcome.problems])
    error = printable(" ".join(messages), 2000)
    if error and error != row.last_error:
        logger.warning("%s: %s", f"{row.kind}/{row}", error)
    changes: dict[str, Any] = {"lease": "", "lease_until": None, "last_error": error, "problems": outcome.problems}
    done = not outcome.faults and not outcome.waiting
    if done:
        changes |= {"synced_generation": generation, "synced_at": now, "attempts": 0}
    if row.generation != generation:
        # Edited meanwhile: that edit's wake-up found the row leased, so send another.
        lease.held.update(**changes)
        queue.wake(row)
    elif done:
        lease.held.update(**changes, due_at=outcome.again_at, pending_since=None, urgent=bool(outcome.again_at))
    else:
        attempts = row.attempts + 1
        due_at = now + timedelta(seconds=back_off(attempts, outcome.faults))
        due_at = min(due_at, max(outcome.again_at or due_at, now + timedelta(seconds=1)))
        lease.held.update(**changes, attempts=attempts, due_at=due_at, urgent=row.urgent and attempts < URGENT_ATTEMPTS)


def drain() -> int:
    """Run in this process every pass that is due, and return how many there were."""
    count = 0
    for _ in range(10):  # a pass can make rows due, but a row that always does must not hold us for ever
        due = [
            (model.kind, pk)
            for model in reconcilers.queued_models()
            for pk in model.objects.filter(queue.is_due()).values_list("pk", flat=True)
        ]
        if not due:
            break
        for kind, pk in due:
            reconcile(kind, pk)
        count += len(due)
    return count
