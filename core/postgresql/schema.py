"""A schema editor that cannot deadlock with the previous version, which keeps serving while `migrate` runs.

Django locks each table as it comes to it. A request that takes two of them in the other order then waits for the
migration while the migration waits for it, and PostgreSQL fails one of the two. A `lock_timeout` only makes that rarer.
So a migration takes all the tables at once, and never waits for one: if any is in use, it lets go and tries again.
"""

import logging
import time
from typing import Self

from django.db import OperationalError
from django.db.backends.postgresql import schema
from psycopg.errors import LockNotAvailable

from core.transactions import Busy, writing

logger = logging.getLogger(__name__)

QUIET_SECONDS = 5


class DatabaseSchemaEditor(schema.DatabaseSchemaEditor):
    def __enter__(self) -> Self:
        super().__enter__()
        if self.atomic_migration and (tables := self.connection.introspection.django_table_names(only_existing=True)):
            self._lock(", ".join(map(self.quote_name, tables)))
        return self

    def _lock(self, tables: str) -> None:
        start, has_warned = time.monotonic(), False
        while True:
            try:
                with writing():  # or a steady line of changes would never leave all the tables free
                    self.execute(f"LOCK {tables} NOWAIT", None)
                return
            except OperationalError as error:
                if not isinstance(error, Busy) and not isinstance(error.__cause__, LockNotAvailable):
                    raise
                waited = time.monotonic() - start
                if waited > QUIET_SECONDS and not has_warned:
                    logger.warning("The migration waits for a backup, an import or another transaction: %s", error)
                    has_warned = True
                time.sleep(min(0.01 + waited / 100, 1))  # ever more rarely, since PostgreSQL logs each refusal
