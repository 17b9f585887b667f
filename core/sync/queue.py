"""Marking rows due and waking workers. The mark is what counts; a lost wake-up only costs the wait for a sweep."""

import logging
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import transaction
from django.db.models import BigIntegerField, Case, DateTimeField, F, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone
from kombu.exceptions import OperationalError
from kombu.pools import Connections
from redis.exceptions import RedisError

from core.errors import Fault
from core.pause import Pause
from core.prepared import Argument, prepared_update
from core.redis_client import SENTINEL
from core.sync.models import Queued, Resource
from core.transactions import writing

logger = logging.getLogger(__name__)

NOW, BULK = "now", "bulk"
SWEEP_BATCH = 1000
NEARLY_EMPTY = 5
PAUSE_SECONDS = 5
WHICHEVER = 0  # in place of a primary key, in a wake-up for rows that are `timed`

_IMPATIENT = {"socket_timeout": 1, "socket_connect_timeout": 1, "max_retries": 0}
_NO_ANSWER = (OperationalError, RedisError, OSError)
_pools = Connections(limit=100)  # it opens only as many as threads use at once, and starts anew after a fork
_redis_pause = Pause()
_all_in_bulk = ContextVar("all_in_bulk", default=False)


@contextmanager
def broker() -> Iterator[Any]:
    """A connection that gives up within a second or two, so that a frozen Redis hangs no page."""
    with current_app.connection_for_write(transport_options=_IMPATIENT, connect_timeout=1) as connection:
        yield connection


@contextmanager
def _kept_broker() -> Iterator[Any]:
    """`broker`, from a pool. Not with Sentinels: a replaced master takes messages for some seconds, then drops them."""
    with broker() as unopened:
        if settings.CELERY_BROKER_URL.startswith(SENTINEL):
            yield unopened
        else:
            with _pools[unopened].acquire(block=True) as connection:
                yield connection


def send(task: str, calls: Sequence[tuple[Any, ...]] = ((),), queue: str = NOW) -> None:
    """Queue a task once for each tuple of arguments, if Redis is there to take it."""
    if not calls or _redis_pause.seconds_left:
        return

    def publish(connection: Any) -> None:
        for arguments in calls:
            current_app.send_task(task, arguments, queue=queue, connection=connection, ignore_result=True)

    try:
        with _kept_broker() as connection:
            if connection.connected:
                try:
                    publish(connection)
                    return
                except _NO_ANSWER:  # it may have died unnoticed, and a wake-up that comes twice does no harm
                    connection.collect()
            publish(connection)
    except _NO_ANSWER as error:
        _redis_pause.start(PAUSE_SECONDS)
        logger.warning("Redis does not answer (%s). Changes are saved and will be synced when it is back.", error)


class _WakeUp:
    """What one transaction has marked, sent once when it commits."""

    def __init__(self) -> None:
        self.rows: set[tuple[str, int]] = set()
        self.sweep = False

    def __call__(self) -> None:
        if self.rows:
            send("core.tasks.reconcile", sorted(self.rows))
        if self.sweep:
            send("core.tasks.sweep")


def _wake_on_commit(rows: list[tuple[str, int]], *, sweep: bool) -> None:
    waiting = (entry[1] for entry in transaction.get_connection().run_on_commit)
    earlier = next((callback for callback in waiting if isinstance(callback, _WakeUp)), None)
    wake_up = earlier or _WakeUp()
    wake_up.rows.update(rows)
    wake_up.sweep |= sweep
    if not earlier:
        transaction.on_commit(wake_up)


@contextmanager
def all_in_bulk() -> Iterator[None]:
    """Whatever is marked due inside waits behind people's own edits, whoever the actor is."""
    before = _all_in_bulk.set(True)
    try:
        yield
    finally:
        _all_in_bulk.reset(before)


def mark_due(rows: QuerySet[Any], *, bulk: bool = False, wake: bool = True, **also: Any) -> int:
    """Ask for a reconcile of these rows, as part of the current transaction. Without `wake` they wait for a sweep."""
    now, bulk = timezone.now(), bulk or _all_in_bulk.get()
    with writing(savepoint=False):
        pks = [] if bulk else [WHICHEVER] if rows.model.timed else rows.values_list("pk", flat=True)
        calls = [(rows.model.kind, pk) for pk in pks]
        marked = rows.update(**_marks(Value(now), bulk=bulk), **also)
        if marked and wake:
            _wake_on_commit(calls, sweep=bulk)
    return marked


def _marks(now: Argument, *, bulk: bool) -> dict[str, Any]:
    return {
        "generation": F("generation") + 1,
        "pending_since": Coalesce("pending_since", now, output_field=DateTimeField()),
        "due_at": Case(When(due_at__lt=now, then="due_at"), default=now, output_field=DateTimeField()),
        "attempts": 0,
        "urgent": F("urgent") if bulk else True,
    }


def mark_quota_due(rows: QuerySet[Any], *, wake: bool = True) -> None:
    """Ask for a reconcile of the quota alone, where nothing else is pending. A later mark or a failure widens it."""
    nothing_else = Q(generation=F("synced_generation")) | Q(generation=F("narrow_generation"), attempts=0)
    narrow = Case(
        When(nothing_else, generation__gt=0, then=F("generation") + 1), default=0, output_field=BigIntegerField()
    )
    mark_due(rows, bulk=True, wake=wake, narrow_generation=narrow)


def touch(row: Queued, *, bulk: bool = False) -> None:
    """`mark_due` for one row, as every edit needs it."""
    bulk = bulk or _all_in_bulk.get()
    with writing(savepoint=False):
        if _mark_one(row.pk, timezone.now(), model=type(row), bulk=bulk):
            _wake_on_commit([] if bulk else [(row.kind, row.pk)], sweep=bulk)


@prepared_update
def _mark_one(pk: Argument, now: Argument, *, model: type[Queued], bulk: bool) -> tuple[QuerySet[Any], dict[str, Any]]:
    return model.objects.filter(pk=pk), _marks(now, bulk=bulk)


def nudge(row: Queued) -> None:
    """`touch` for a row that many mark at once, inside their transactions. Only the first wakes a worker."""
    if not _mark_woken(row.pk, timezone.now(), model=type(row)):
        touch(row)


@prepared_update
def _mark_woken(pk: Argument, now: Argument, *, model: type[Queued]) -> tuple[QuerySet[Any], dict[str, Any]]:
    woken = model.objects.filter(pk=pk, pending_since__isnull=False, due_at__lte=now, urgent=True, attempts=0)
    return woken, {"generation": F("generation") + 1}


def wake(row: Queued) -> None:
    """Send a wake-up for a row that is already due."""
    _wake_on_commit([(row.kind, WHICHEVER if row.timed else row.pk)] if row.urgent else [], sweep=not row.urgent)


def is_due() -> Q:
    now = timezone.now()
    return Q(due_at__lte=now) & (Q(lease_until=None) | Q(lease_until__lt=now))


def horizon() -> datetime:
    """A worker waits for a `timed` row that falls due before this, since the next sweep would be late for it."""
    return timezone.now() + timedelta(seconds=min(settings.PORTAL_SWEEP_SECONDS, 5) * 1.1)


def timers(model: type[Queued]) -> QuerySet[Any]:
    return model.objects.filter(urgent=True, attempts=0, lease="", due_at__lte=horizon())


def sweep(models: list[type[Queued]]) -> None:
    """Refill each queue that has run dry with what is due. A full one is left alone, so no backlog is queued twice."""
    due: dict[str, list[tuple[str, int]]] = {NOW: [], BULK: []}
    batched = False
    for model in _with_due_rows(models):
        if model.timed:
            if timers(model).exists() or model.objects.filter(is_due(), urgent=True).exists():
                send("core.tasks.reconcile", [(model.kind, WHICHEVER)])
            batched = batched or model.objects.filter(is_due(), urgent=False).exists()
            continue
        rows = model.objects.filter(is_due()).order_by("-urgent", "due_at").values_list("pk", "urgent")
        for pk, urgent in rows[:SWEEP_BATCH]:
            if urgent or not issubclass(model, Resource):
                due[NOW if urgent else BULK].append((model.kind, pk))
            else:
                batched = True
    if due[NOW] and _length(NOW) < NEARLY_EMPTY:
        send("core.tasks.reconcile", due[NOW])
    if (due[BULK] or batched) and _length(BULK) < NEARLY_EMPTY:
        send("core.tasks.reconcile_batch", [()] * settings.PORTAL_BULK_BATCHES * batched, BULK)
        send("core.tasks.reconcile", due[BULK], BULK)


def _with_due_rows(models: list[type[Queued]]) -> list[type[Queued]]:
    """One statement, and not through the ORM: this runs every two seconds, and nearly always finds nothing."""
    database = transaction.get_connection()
    tables = (database.ops.quote_name(model._meta.db_table) for model in models)
    tests = ", ".join(f"(SELECT min(due_at) FROM {table}) <= %s" for table in tables)
    now, soon = map(database.ops.adapt_datetimefield_value, (timezone.now(), horizon()))
    with database.cursor() as cursor:
        cursor.execute(f"SELECT {tests}", [soon if model.timed else now for model in models])
        return [model for model, is_any_due in zip(models, cursor.fetchone(), strict=True) if is_any_due]


def _length(queue: str) -> int:
    with broker() as connection:
        return connection.default_channel.queue_declare(queue=queue).message_count


def back_off(attempts: int, faults: list[Fault]) -> float:
    """Seconds until the next attempt: doubling with jitter, and never sooner than a server asked."""
    delay = min(2 ** min(attempts - 1, 20), settings.PORTAL_MAX_BACKOFF_SECONDS) * random.uniform(0.5, 1)
    return max([delay, *(fault.retry_after for fault in faults)])
