"""The transaction that every change runs in. No network call belongs inside.

Changes run one at a time, so rules that span rows (the last manager, a quota change racing with a join) need no lock
order. SQLite allows no more. On PostgreSQL two advisory locks see to it, and allow one exception: an import and an edit
that have both named their tenants and workspaces, and have none in common, run side by side.

    writing()         the import lock, then the edit lock
    importing(rows)   the import lock, then its rows
    editing(rows)     the edit lock, then its rows; if an import has one of them, it starts over as `writing()`

So whoever waits for an import holds nothing, and is in nobody's way. Of nested blocks the outermost decides, and an
inner `editing` adds its rows. Readers never wait. A wait that runs out raises `OperationalError`.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from django.db import IntegrityError, OperationalError, connection, transaction
from django.db.models import Model, QuerySet
from psycopg.errors import LockNotAvailable

from core.postgresql.base import lock_seconds
from core.prepared import Argument, prepared

Rows = Model | QuerySet[Any] | None

IMPORT_LOCK, EDIT_LOCK = 0x706F7274616C, 0x706F7274616D
TURN_SECONDS = 2  # then a waiter asks anew. One that has stalled does not, and so is not handed the lock
UNNAMED_ROW_SECONDS = 0.5  # under PostgreSQL's `deadlock_timeout`, so that the edit gives way and not the import
MOMENT_SECONDS = 0.05
STANDSTILL_SECONDS = 3

_held: ContextVar[tuple[int, ...]] = ContextVar("held", default=())


class Busy(OperationalError):
    def __init__(self) -> None:
        super().__init__("Another change has held the database for too long.")


class _Line:
    """The threads of this process that wait for a lock.

    While the line stands still, those without a place are turned away. That leaves threads for readers and probes.
    """

    def __init__(self, places: int) -> None:
        self._places = threading.Semaphore(places)
        self._still_since = 0.0

    @contextmanager
    def place(self, deadline: float) -> Iterator[None]:
        while True:
            since = self._still_since = self._still_since or time.monotonic()
            if self._places.acquire(timeout=MOMENT_SECONDS):
                break
            if time.monotonic() > min(deadline, since + STANDSTILL_SECONDS):
                raise Busy
        try:
            yield
            self._still_since = 0
        finally:
            self._places.release()


_writers, _editors = _Line(4), _Line(2)  # of a web process's 8 threads


@contextmanager
def writing(*, savepoint: bool = True, dry_run: bool = False) -> Iterator[None]:
    """Run a change, alone. Also a decorator."""
    with _begin((IMPORT_LOCK, EDIT_LOCK), (), _deadline(), savepoint=savepoint):
        yield
        if dry_run:
            transaction.set_rollback(True)


@contextmanager
def importing(*rows: Rows) -> Iterator[None]:
    """Run a long change. `rows` are the existing tenants and workspaces that it changes, or decides by."""
    with _collisions_as_busy(), _begin((IMPORT_LOCK,), rows, _deadline()):
        yield


@contextmanager
def editing(*rows: Rows) -> Iterator[None]:
    """Run a short change that need not wait for an import of others. `rows` are as for `importing`."""
    with _collisions_as_busy(), _begin_edit(rows):
        yield


@contextmanager
def editing_at_once(*rows: Rows) -> Iterator[None]:
    """`editing` for what a GET notes on the side. Where that would wait, this raises `OperationalError`."""
    if _held.get():
        with editing(*rows):
            yield
    elif connection.vendor == "postgresql":
        with _attempt((EDIT_LOCK,), rows, MOMENT_SECONDS):
            yield
    else:
        with _impatient_sqlite(), _attempt((EDIT_LOCK,), rows):
            yield


def _deadline() -> float:
    return time.monotonic() + lock_seconds()


def _begin_edit(rows: Sequence[Rows]) -> ExitStack:
    deadline = _deadline()
    if connection.vendor == "postgresql":
        if _held.get() == (EDIT_LOCK,):  # too late to start over
            with transaction.atomic():
                _lock_rows(rows, nowait=True)
        elif _held.get() == (IMPORT_LOCK,):  # what an import finds out about on its way
            _lock_rows(rows, nowait=False)
        elif not _held.get():
            with suppress(Busy), _editors.place(deadline):
                return _attempt((EDIT_LOCK,), rows)
    return _begin((IMPORT_LOCK, EDIT_LOCK), (), deadline)


def _begin(locks: tuple[int, ...], rows: Sequence[Rows], deadline: float, *, savepoint: bool = True) -> Any:
    if _held.get():
        return transaction.atomic(savepoint=savepoint)
    with _writers.place(deadline):
        while (left := deadline - time.monotonic()) > MOMENT_SECONDS:
            with suppress(Busy):
                return _attempt(locks, rows, min(left, TURN_SECONDS), savepoint=savepoint)
        raise Busy


def _attempt(
    locks: tuple[int, ...], rows: Sequence[Rows], seconds: float = TURN_SECONDS, *, savepoint: bool = True
) -> ExitStack:
    """An open transaction that has its locks. On `Busy` it has none."""
    is_edit, on_postgresql = locks == (EDIT_LOCK,), connection.vendor == "postgresql"
    with ExitStack() as begun:
        begun.enter_context(transaction.atomic(savepoint=savepoint or on_postgresql))
        begun.callback(_held.reset, _held.set(locks))
        if on_postgresql:
            try:
                _lock(locks, seconds, afterwards=UNNAMED_ROW_SECONDS if is_edit else lock_seconds())
                _lock_rows(rows, nowait=is_edit)
            except OperationalError as error:
                if isinstance(error.__cause__, LockNotAvailable):
                    raise Busy from error
                raise
        return begun.pop_all()


def _lock(locks: tuple[int, ...], seconds: float, *, afterwards: float) -> None:
    limit = "SET LOCAL lock_timeout = '{:.0f}ms'".format
    taking = (f"SELECT pg_advisory_xact_lock({lock})" for lock in locks)
    with connection.cursor() as cursor:
        cursor.execute(";".join([limit(seconds * 1000), *taking, limit(afterwards * 1000)]))


def _lock_rows(rows: Sequence[Rows], *, nowait: bool) -> None:
    for one in rows:
        if isinstance(one, QuerySet):
            list(_locking(one, nowait=nowait))
        elif one is not None:
            _lock_row(one.pk, model=one._meta.model, nowait=nowait)


def _locking(rows: QuerySet[Any], *, nowait: bool) -> QuerySet[Any, Any]:
    return rows.select_for_update(nowait=nowait, no_key=True, of=("self",)).order_by().values_list("pk")


@prepared
def _lock_row(pk: Argument, *, model: type[Model], nowait: bool) -> QuerySet[Any, Any]:
    return _locking(model._default_manager.filter(pk=pk), nowait=nowait)


@contextmanager
def _collisions_as_busy() -> Iterator[None]:
    """An import and an edit can both find one SSH key or username free. The loser's next try gets the usual refusal."""
    try:
        yield
    except IntegrityError as error:
        if getattr(error.__cause__, "sqlstate", None) == "23505":  # unique_violation
            raise OperationalError("Another change took the same name or key at the same moment.") from error
        raise


@contextmanager
def _impatient_sqlite() -> Iterator[None]:
    connection.ensure_connection()
    execute = connection.connection.execute
    [usual] = execute("PRAGMA busy_timeout").fetchone()
    execute(f"PRAGMA busy_timeout = {MOMENT_SECONDS * 1000:.0f}")
    try:
        yield
    finally:
        execute(f"PRAGMA busy_timeout = {usual}")
