"""The sole right to sync some rows. It runs out by itself, so a killed worker blocks nothing for long."""

import threading
import time
import uuid
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from core.sync import queue
from core.sync.models import Queued
from core.transactions import writing

_BATCH = "batch-"


class LeaseLost(Exception):
    pass


class Lease:
    def __init__(self, model: type[Queued], *, batch: bool = False) -> None:
        self.model = model
        self.token = ((_BATCH if batch else "") + uuid.uuid4().hex)[:32]
        self.generations: dict[int, int] = {}  # of each row, when it was taken
        self._renewed = 0.0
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

    def _extend(self, rows: QuerySet[Any]) -> int:
        now, until = time.monotonic(), timezone.now() + timedelta(seconds=settings.PORTAL_LEASE_SECONDS)
        extended = rows.update(lease=self.token, lease_until=until)
        self._renewed = now
        return extended


def batches_running(model: type[Queued]) -> int:
    leased = model.objects.filter(due_at__isnull=False, lease__startswith=_BATCH, lease_until__gte=timezone.now())
    return leased.order_by().values("lease").distinct().count()
