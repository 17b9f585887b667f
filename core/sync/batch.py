"""A reconcile takes many rows through its stages together.

A stage is either database work, done for all rows in a few queries, or network work, done for each row in a thread
that never uses the database. A person's own edit is simply a batch of one.
"""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from django.conf import settings

from core.errors import Fault
from core.kube.kinds import Object
from core.sync.models import Resource

R = TypeVar("R", bound=Resource)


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


@functools.cache
def _threads(count: int, pid: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix="reconcile")


@dataclass(frozen=True)
class Batch:
    still_leased: Callable[[], None]

    def each(self, items: Iterable[BatchItem[R]], work: Callable[[BatchItem[R]], object]) -> list[BatchItem[R]]:
        """Do network work for each item, side by side, as one step. Returns those for which it went well."""

        def step(item: BatchItem[R]) -> bool:
            with item.steps.step():
                work(item)
                return True
            return False

        listed = list(items)
        if len(listed) < 2:
            return list(filter(step, listed))
        futures = [_threads(settings.PORTAL_SYNC_THREADS, os.getpid()).submit(step, item) for item in listed]
        try:
            while wait(futures, settings.PORTAL_LEASE_SECONDS / 8, FIRST_EXCEPTION).not_done:
                for future in futures:
                    if future.done():
                        future.result()
                self.still_leased()
        finally:  # no thread may write on once the rows are given up
            wait([future for future in futures if not future.cancel()])
        return [item for item, future in zip(listed, futures, strict=True) if future.result()]
