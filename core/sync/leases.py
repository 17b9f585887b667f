"""The sole right to sync some rows. It runs out by itself, so a killed worker blocks nothing for long."""

import functools
import threading
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import redis
from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from core import redis_client
from core.pause import Pause
from core.sync import queue
from core.sync.models import Queued
from core.transactions import writing

LOOK_SECONDS = 0.1  # how often a batch looks whether a row is asked back

_BATCH = "batch-"
_redis_pause = Pause()


class LeaseLost(Exception):
    pass


class Lease:
    def __init__(self, model: type[Queued], *, batch: bool = False) -> None:
        self.model = model
        self.token = ((_BATCH if batch else "") + uuid.uuid4().hex)[:32]
        self.generations: dict[int, int] = {}  # of each row, when it was taken
        self._renewed = self._looked = 0.0
        self._holder = threading.current_thread()

    @property
    def rows(self) -> QuerySet[Any]:
        return self.model.objects.filter(pk__in=self.generations)

    @property
    def held(self) -> QuerySet[Any]:
        return self.rows.filter(lease=self.token)

    def take(self, rows: QuerySet[Any], most: int = 1) -> bool:
        """Lease those of `rows` that are due and free, the longest due first."""
        with writing(savepoint=False):
            due = rows.filter(queue.is_due()).order_by("due_at", "pk")
            self.generations = dict(due.values_list("pk", "generation")[:most])
            self._looked = time.monotonic()
            return bool(self.generations and self._extend(self.rows))

    def check(self) -> None:
        """Called before each request. Nobody can take a lease that has time left, so a fresh one needs no query.

        Only the thread that took the lease uses the database. It renews the lease while it waits for the others.
        """
        age = (time.monotonic() - self._renewed) / settings.PORTAL_LEASE_SECONDS
        if threading.current_thread() is not self._holder:
            if age > 0.9:
                raise LeaseLost
        elif age > 0.25:
            with writing():
                if self.rows.exclude(lease=self.token).exists():
                    raise LeaseLost
                self._extend(self.held)

    def asked_back(self) -> set[int]:
        """The rows of a batch that someone has edited, and is waiting for."""
        if self.token.startswith(_BATCH) and time.monotonic() - self._looked >= LOOK_SECONDS:
            self._looked = time.monotonic()
            if not _redis_pause.seconds_left:
                with _if_redis_answers():
                    asked: Any = _redis(settings.CELERY_BROKER_URL).smembers(self.token)
                    return set(map(int, asked)) & self.generations.keys()
        return set()

    def give_back(self, pks: Collection[int]) -> None:
        """End the lease of these rows. They are still due."""
        if not pks:
            return
        with writing():
            rows = list(self.held.filter(pk__in=pks))
            if len(rows) < len(pks):
                raise LeaseLost
            self.held.filter(pk__in=pks).update(lease="", lease_until=None)
            for row in rows:
                queue.wake(row)
        for pk in pks:
            del self.generations[pk]

    def _extend(self, rows: QuerySet[Any]) -> int:
        now, until = time.monotonic(), timezone.now() + timedelta(seconds=settings.PORTAL_LEASE_SECONDS)
        extended = rows.update(lease=self.token, lease_until=until)
        self._renewed = now
        return extended


def ask_back(token: str, pk: int) -> None:
    """Ask a batch to give up a row. This is a wake-up like any other: if it is lost, the row waits for the batch."""
    if token.startswith(_BATCH) and not _redis_pause.seconds_left:
        with _if_redis_answers():
            commands = _redis(settings.CELERY_BROKER_URL).pipeline()
            commands.sadd(token, pk)
            commands.expire(token, settings.PORTAL_LEASE_SECONDS)
            commands.execute()


@functools.cache
def _redis(url: str) -> redis.Redis:
    return redis_client.connect(url, 1)


@contextmanager
def _if_redis_answers() -> Iterator[None]:
    try:
        yield
    except (redis.RedisError, ValueError):
        _redis_pause.start(queue.PAUSE_SECONDS)


def batches_running(model: type[Queued]) -> int:
    leased = model.objects.filter(due_at__isnull=False, lease__startswith=_BATCH, lease_until__gte=timezone.now())
    return leased.order_by().values("lease").distinct().count()
