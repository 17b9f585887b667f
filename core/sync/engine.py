"""Running reconciles under a lease, and deciding when each row's next one is due."""

import logging
import math
import time
from datetime import datetime, timedelta

from django.conf import settings
from django.db import OperationalError
from django.db.models import F
from django.utils import timezone

from core import bulk, liveness
from core.errors import Fault
from core.metrics import recording
from core.sync import leases, queue, reconcile_steps, reconcilers
from core.sync.leases import Lease, LeaseLost
from core.sync.models import Queued
from core.sync.queue import back_off
from core.sync.reconcilers import ReconcileResult
from core.text import printable
from core.transactions import writing

logger = logging.getLogger(__name__)

URGENT_ATTEMPTS = 4  # after these a failing row waits behind people's fresh edits
RACE_RETRIES = 3
BATCH = 50
CLOCK_BATCH = 200  # at most, of rows that the clock made due. Each has only a few writes to make
LINGER = timedelta(seconds=1)  # after a batch, for a timer that the next sweep would be late for
_QUEUE_FIELDS = (
    *("lease", "lease_until", "due_at", "urgent", "attempts"),
    *("synced_generation", "synced_at", "pending_since", "last_error", "problems"),
)


def reconcile(kind: str, pk: int) -> None:
    """Sync a row, if it is due and nobody else is at it. A batch that has a person's edit is asked for the row."""
    for model in reconcilers.queued_models():
        if model.kind == kind and model.timed:
            _reconcile_timed(model)
        elif model.kind == kind:
            lease, row = Lease(model), model.objects.filter(pk=pk)
            if row.filter(queue.is_due()).exists() and lease.take(row):
                _work(lease)
            elif token := row.filter(urgent=True).values_list("lease", flat=True).first():
                leases.ask_back(token, pk)


def _reconcile_timed(model: type[Queued]) -> None:
    """Take batch after batch of its urgent rows, without going to the back of a queue in between.

    Full batches count among PORTAL_BULK_BATCHES, so no bulk work starts meanwhile.
    """
    urgent = model.objects.filter(urgent=True)
    by_the_clock = urgent.filter(pending_since=None, due_at__gt=F("synced_at"))  # ahead of an edit to hundreds
    until = queue.horizon()
    while waiting := _count_waiting(model, until):
        lease = Lease(model, batch=waiting >= BATCH)
        with writing():
            free = settings.PORTAL_BULK_BATCHES - leases.batches_running(model)
            share = min(max(math.ceil(waiting / max(free, 1)), BATCH), CLOCK_BATCH)
            if (waiting >= BATCH and free < 1) or not (lease.take(by_the_clock, share) or lease.take(urgent, BATCH)):
                return
        if waiting > len(lease.generations) and free > 1:
            queue.send("core.tasks.reconcile", [(model.kind, queue.WHICHEVER)])
        _work(lease)
        liveness.touch()
        until = timezone.now() + LINGER


def _count_waiting(model: type[Queued], until: datetime) -> int:
    """How many urgent rows are due. If none is, wait for a timer that runs out by `until`."""
    urgent, timers = model.objects.filter(urgent=True), queue.timers(model).filter(due_at__lte=until)
    if waiting := urgent.filter(queue.is_due())[: CLOCK_BATCH * 2].count():
        return waiting
    for due_at in timers.order_by("due_at").values_list("due_at", flat=True)[:1]:
        time.sleep(max((due_at - timezone.now()).total_seconds(), 0))
        return urgent.filter(queue.is_due())[: CLOCK_BATCH * 2].count()
    return 0


def reconcile_batch() -> bool:
    """Sync the next batch of bulk work, unless enough batches are running. Returns whether there was one."""
    models = [reconciler.model for reconciler in (*reconcilers.of_namespaces(), *reconcilers.of_resources())]
    with writing():
        if sum(map(leases.batches_running, models)) >= settings.PORTAL_BULK_BATCHES:
            return False
        untried = (Lease(model, batch=True) for model in models)
        lease = next((one for one in untried if one.take(one.model.objects.filter(urgent=False), BATCH)), None)
    if lease:
        _work(lease)
    return bool(lease)


def drain() -> int:
    """Run in this process every reconcile that is due, and return how many there were."""
    count = 0
    for _ in range(10):  # a reconcile can make rows due, but a row that always does must not hold us for ever
        before = count
        for model in reconcilers.queued_models():
            due = list(model.objects.filter(queue.is_due()).values_list("pk", flat=True))
            for start in range(0, len(due), BATCH):
                lease = Lease(model)
                if lease.take(model.objects.filter(pk__in=due[start : start + BATCH]), BATCH):
                    _work(lease)
            count += len(due)
        if count == before:
            break
    return count


def _work(lease: Lease) -> None:
    started = time.monotonic()
    try:
        _finish(lease, _attempt(lease, list(lease.generations)))
    except LeaseLost:
        # We may have written something stale after the new holder's reconcile.
        with writing():
            lease.held.update(lease="", lease_until=None)
            queue.mark_due(lease.rows, bulk=True)
    recording.count(recording.PASS_SECONDS, lease.model.kind, amount=time.monotonic() - started)


def _run(lease: Lease, pks: list[int]) -> dict[int, ReconcileResult]:
    reconciler = reconcilers.of(lease.model.kind)
    if isinstance(reconciler, reconcilers.ResourceReconciler):
        return reconcile_steps.run(reconciler, pks, lease.check, lease)
    if isinstance(reconciler, reconcilers.NamespaceReconciler):
        return reconciler.run_batch(pks, lease.check)
    assert reconciler
    return {pk: reconciler.run(pk, lease.check) for pk in pks}


def _attempt(lease: Lease, pks: list[int]) -> dict[int, ReconcileResult]:
    outcomes: dict[int, ReconcileResult] = {}
    try:
        for _ in range(RACE_RETRIES):
            outcomes |= _run(lease, pks)
            if not (pks := [pk for pk, outcome in outcomes.items() if outcome.raced and pk in lease.generations]):
                break
    except (LeaseLost, OperationalError):  # no row's fault. The lease runs out, and a sweep finds the rows again
        raise
    except Exception as error:
        if len(pks) > 1:  # one row that we cannot handle must hold up nobody else
            for pk in pks:
                if pk in lease.generations:
                    outcomes |= _attempt(lease, [pk])
        else:
            logger.exception("The reconcile of %s %s failed", lease.model.kind, pks[0])
            outcomes[pks[0]] = ReconcileResult([Fault(f"Unexpected {type(error).__name__}; see the worker's log.")])
    return outcomes


@writing()
def _finish(lease: Lease, outcomes: dict[int, ReconcileResult]) -> None:
    rows, now = list(lease.rows.only("generation", *_QUEUE_FIELDS).order_by()), timezone.now()
    if any(row.lease != lease.token for row in rows):
        raise LeaseLost
    for row in rows:
        _conclude(row, lease.generations[row.pk], outcomes[row.pk], now)
    bulk.update(rows, _QUEUE_FIELDS)


def _conclude(row: Queued, generation: int, outcome: ReconcileResult, now: datetime) -> None:
    messages = dict.fromkeys([*map(str, outcome.faults), *outcome.problems])
    error = printable(" ".join(messages), 2000)
    if error and error != row.last_error:
        logger.warning("%s/%s: %s", row.kind, row, error)
    row.lease, row.lease_until, row.last_error, row.problems = "", None, error, outcome.problems
    done = not outcome.faults and not outcome.waiting
    recording.count(recording.PASSES, row.kind, "done" if done else "failed" if outcome.faults else "waiting")
    if done:
        row.synced_generation, row.synced_at, row.attempts = generation, now, 0
    if row.generation != generation:
        queue.wake(row)  # edited meanwhile: that edit's wake-up found the row leased
    elif done:
        if row.pending_since:
            recording.observe(recording.SYNC_SECONDS, row.kind, (now - row.pending_since).total_seconds())
        row.due_at, row.pending_since, row.urgent = outcome.again_at, None, bool(outcome.again_at)
    else:
        row.attempts += 1
        retry_at = now + timedelta(seconds=back_off(row.attempts, outcome.faults))
        row.due_at = min(retry_at, max(outcome.again_at or retry_at, now + timedelta(seconds=1)))
        row.urgent = row.urgent and row.attempts < URGENT_ATTEMPTS
