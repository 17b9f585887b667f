"""A schema editor that keeps out of deadlocks with the previous version, which serves while `migrate` runs.

Django locks each table as it comes to it. A request that takes two of them in the other order then waits for the
migration while the migration waits for it, and PostgreSQL fails one of the two. A `lock_timeout` only makes that rarer,
since the request may have waited for most of its `deadlock_timeout` by then. So a migration first takes all the tables
in one statement, which it limits to half of that timeout. Then it has them all, or has let go and tries again.

A transaction that was already waiting for another one's row can still be caught between the two. So whatever writes to
several tables outside `core.transactions`, as the usage recorder does, must be able to try again.
"""

import logging
import threading
import time
from contextlib import ExitStack
from itertools import cycle
from typing import Self

from django.db import OperationalError
from django.db.backends.postgresql import schema
from psycopg.errors import QueryCanceled

from core.transactions import Busy, writing

logger = logging.getLogger(__name__)

# Short tries cost little where a request is in the way. The long one outlasts slow reads that overlap.
TRY_MILLISECONDS = (20, 20, 50, 50, 100, 500)
QUIET_SECONDS = 5
WAITING = "The migration waits for another transaction, such as a backup or an import. It goes on once that ends."

# Not only the models' tables: the previous version also uses those that a migration drops.
_OWN_TABLES = """
SELECT string_agg(quote_ident(tablename), ', ' ORDER BY tablename) FROM pg_tables
WHERE schemaname = current_schema() AND pg_has_role(tableowner, 'USAGE')
"""


class DatabaseSchemaEditor(schema.DatabaseSchemaEditor):
    def __enter__(self) -> Self:
        with ExitStack() as entered:
            entered.push(super().__enter__())
            if self.atomic_migration:
                self._lock_tables()
            entered.pop_all()
        return self

    def _lock_tables(self) -> None:
        with self.connection.cursor() as cursor:
            [tables] = cursor.execute(_OWN_TABLES).fetchone()
        if not tables:
            return
        warning, start = threading.Timer(QUIET_SECONDS, logger.warning, [WAITING]), time.monotonic()
        warning.start()
        try:
            # This stops no request. It waits long enough for PostgreSQL to cancel an autovacuum, which no try does.
            self.execute(f"LOCK {tables} IN SHARE UPDATE EXCLUSIVE MODE", None)
            tries = cycle(TRY_MILLISECONDS)
            while not self._try_lock(tables, next(tries)):
                time.sleep(min((time.monotonic() - start) / 10, 5))  # each try holds requests up
        finally:
            warning.cancel()

    def _try_lock(self, tables: str, milliseconds: int) -> bool:
        lift_limits = "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0"
        try:
            with writing():  # or one of a steady line of changes would be in the way of every try
                self.execute(f"SET LOCAL statement_timeout = {milliseconds}; LOCK {tables}; {lift_limits}", None)
        except OperationalError as error:
            if isinstance(error, Busy) or isinstance(error.__cause__, QueryCanceled):
                return False
            raise
        return True
