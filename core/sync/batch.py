"""A reconcile takes many rows through its stages together.

A stage is either database work, done for all rows in a few queries, or network work, done for each row in a thread
that never uses the database. A person's own edit is simply a batch of one.

A row that someone edits meanwhile does not wait for the others. The batch stops working on it, stores what it has done
for it, and gives it back to the queue. So after `each`, go on only with the items that are still `held`.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from django.conf import settings

from core.errors import Fault
from core.kube.kinds import Object
from core.sync.leases import LOOK_SECONDS, Lease
from core.sync.models import Queued

R = TypeVar("R", bound=Queued)


@dataclass
class Steps:
    """The faults of a reconcile. Its steps fail apart: one that cannot finish does not stop the next."""

    faults: list[Fault] = field(default_factory=list)

    @contextmanager
    def step(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            self.faults.append(fault)


@dataclass(eq=False)
class BatchItem(Generic[R]):
    """One row's part in a reconcile."""

    row: R
    steps: Steps = field(default_factory=Steps)
    cr: Object | None = None
    cr_synced: bool = False  # the row and its CR agree, so the row may grant rights
    first: bool = False  # the row has never had a CR, so nothing else of its own can exist either
    problems: list[str] = field(default_factory=list)
    declined: list[str] = field(default_factory=list)
    unstorable: list[tuple[str, ...]] = field(default_factory=list)  # paths that `cr` lacks only because its CRD does
    rolled_back: bool = False  # its CR is missing because etcd was restored
    witnessed: bool = False  # its CR is ahead, and the checkpoint has said whether the database was restored
    reported: Object | None = None  # the CR after a write of its status


Item = TypeVar("Item", bound=BatchItem[Any])


@functools.cache
def _threads(count: int, pid: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix="reconcile")


def _has_ended(future: Future[bool]) -> bool:
    """Raises what its thread did."""
    return future.done() and future.result() is not None


class _Interrupted(Exception):
    """No `Fault`, so that it ends all of the item's steps."""


class Batch:
    def __init__(
        self, still_leased: Callable[[], None], lease: Lease | None = None, items: Iterable[BatchItem] = ()
    ) -> None:
        """With a `lease`, any of `items` may be asked back."""
        self._check, self._lease, self._items = still_leased, lease, {item.row.pk: item for item in items}
        self._leaving: set[int] = set()
        self._left: set[int] = set()
        self._thread = threading.local()

    def still_leased(self) -> None:
        """Called before each request."""
        if getattr(self._thread, "pk", None) in self._leaving:
            raise _Interrupted
        self._check()

    def held(self, items: Iterable[Item]) -> list[Item]:
        return [item for item in items if item.row.pk not in self._left]

    def each(
        self,
        items: Iterable[Item],
        work: Callable[[Item], object],
        store: Callable[[list[Item]], object] = lambda items: None,
    ) -> list[Item]:
        """Do network work for each item, side by side, as one step. Returns those for which it went well.

        `store` is the database work that follows. It gets all items at the end, but one that leaves early before that.
        """

        def step(item: Item) -> bool:
            self._thread.pk = item.row.pk
            try:
                with item.steps.step():
                    work(item)
                    return True
            except _Interrupted:
                item.steps.faults.append(Fault("It was edited meanwhile."))
            finally:
                self._thread.pk = None
            return False

        self._give_back({}, store)
        listed = self.held(items)
        if len(listed) < 2:
            done = list(filter(step, listed))
        else:
            threads = _threads(settings.PORTAL_SYNC_THREADS, os.getpid())
            futures = {item: threads.submit(step, item) for item in listed}
            self._wait(futures, store)
            listed, done = list(futures), [item for item, future in futures.items() if future.result()]
        if listed:
            store(listed)
        return done

    def _wait(self, futures: dict[Item, Future[bool]], store: Callable[[list[Item]], object]) -> None:
        try:
            while (running := [future for future in futures.values() if not _has_ended(future)]) or self._leaving:
                wait(running[-1:], LOOK_SECONDS)
                self._give_back(futures, store)
                self._check()
        finally:  # no thread may write on once the rows are given up
            wait([future for future in futures.values() if not future.cancel()])

    def _give_back(self, futures: dict[Item, Future[bool]], store: Callable[[list[Item]], object]) -> None:
        """One whose CR had an edit that we declined stays, since no later reconcile would know to say so."""
        if not self._lease:
            return
        self._leaving |= {pk for pk in self._lease.asked_back() if pk in self._items and not self._items[pk].declined}
        if not self._leaving:
            return
        here = {item: future for item, future in futures.items() if item.row.pk in self._leaving}
        started = {item: future for item, future in here.items() if not future.cancel()}
        wait(started.values(), LOOK_SECONDS)
        busy = {item for item, future in started.items() if not _has_ended(future)}  # a request is yet to be answered
        if ended := [item for item in started if item not in busy]:
            store(ended)
        for item in here.keys() - busy:
            del futures[item]
        staying = {item.row.pk for item in busy}
        self._lease.give_back(self._leaving - staying)
        self._left |= self._leaving - staying
        self._leaving = staying
