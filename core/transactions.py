"""The transaction that every change runs in."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection, transaction

_WRITE_LOCK = 0x706F7274616C
_locked = ContextVar("locked", default=False)


@contextmanager
def writing(*, savepoint: bool = True, dry_run: bool = False) -> Iterator[None]:
    """Run a change, alone. Also a decorator. No network call belongs inside.

    SQLite lets one writer in at a time, and an advisory lock makes PostgreSQL do the same. Rules that span rows (the
    last manager, a quota change racing with a join) then need no lock order and cannot deadlock. Readers never wait.
    """
    with transaction.atomic(savepoint=savepoint):
        if connection.vendor == "postgresql" and not _locked.get():
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_WRITE_LOCK])
        before = _locked.set(True)
        try:
            yield
            if dry_run:
                transaction.set_rollback(True)
        finally:
            _locked.reset(before)
