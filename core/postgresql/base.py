"""Django's PostgreSQL backend, with a limit on every wait. Whichever limit is reached, it raises `OperationalError`.

The server enforces those that guard against a stalled client. We enforce those that guard against a stalled server:
TCP's own time-outs do not, since the kernel goes on answering for a process that is merely stopped.

The server's limits are set for the session, and again in each transaction, since a pooler may run that in another one.
"""

import re
import threading
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import psycopg
from django.conf import settings
from django.db.backends.postgresql import base
from django.db.backends.postgresql.psycopg_any import BaseTzLoader

CONNECT_SECONDS = 5
HEALTH_CHECK_SECONDS = 3
ROWS_AT_ONCE = 500
_PLAIN_INSERT = re.compile(r"(INSERT INTO [^%]+ VALUES )(\([%s, ]+\))")

# While the server is silent, one thread of the process tries it and the others fail at once. So threads stay free.
_silent = threading.Event()
_trying = threading.Lock()


def lock_seconds() -> int:
    """How long a change waits for a lock: long enough to outlast a holder that has stalled."""
    return settings.PORTAL_STALL_SECONDS + 2


class LimitedConnection(psycopg.Connection[Any]):
    answer_seconds: float | None = None
    limits: dict[str, int]

    def limit(self, *, stall: int, lock: int, query: int) -> None:
        self.limits = {
            "idle_in_transaction_session_timeout": stall,
            "tcp_user_timeout": stall,  # for a client that stalls while it is sent a long answer
            "lock_timeout": lock,
            "statement_timeout": query,
        }
        self.send_limits("SESSION")
        self.answer_seconds = query + 2 if query else None

    def send_limits(self, scope: str) -> None:
        self.execute(";".join(f"SET {scope} {name} = '{seconds}s'" for name, seconds in self.limits.items()))

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        options.setdefault("timeout", self.answer_seconds)
        try:
            return super().wait(gen, *args, **options)
        except (psycopg.errors.IdleInTransactionSessionTimeout, psycopg.errors.ReadOnlySqlTransaction) as error:
            self.close()  # the latter comes from a standby, and a new connection may find the primary
            raise psycopg.OperationalError(str(error)) from error
        except psycopg.InternalError as error:  # PostgreSQL and a pooler have both said why they hang up
            if not self.closed:
                raise
            raise psycopg.OperationalError("The connection to PostgreSQL was ended.") from error
        except psycopg.OperationalError as error:
            if self.pgconn.transaction_status != psycopg.pq.TransactionStatus.ACTIVE:
                raise
            _silent.set()
            self.close()
            raise psycopg.OperationalError(f"PostgreSQL did not answer within {self.answer_seconds} s.") from error


class UnpipelinedCursor(base.Cursor, psycopg.ClientCursor[Any]):
    def executemany(self, query: Any, params_seq: Iterable[Any], **_: Any) -> None:
        """Without psycopg's pipeline. A client that stalls in one does not count as idle, and would keep its locks."""
        insert = _PLAIN_INSERT.fullmatch(query)  # as one statement, which the server need plan only once
        head, each, between = (insert[1], insert[2], ",") if insert else ("", query, ";")
        rest = iter(params_seq)
        while parts := [self.mogrify(each, params) for params in islice(rest, ROWS_AT_ONCE)]:
            self.execute(head + between.join(parts))


class TimeLoader(BaseTzLoader):
    """Django's own takes each time apart in Python, which is a tenth of the work of a long list."""

    timezone = UTC

    def load(self, data: Any) -> datetime:
        return datetime.fromisoformat(str(data, "ascii")).astimezone(UTC)


class DatabaseWrapper(base.DatabaseWrapper):
    def get_connection_params(self) -> dict[str, Any]:
        params = super().get_connection_params()
        return {"connect_timeout": CONNECT_SECONDS, **params, "cursor_factory": UnpipelinedCursor}

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not _silent.is_set():
            return self._connect(conn_params)
        if not _trying.acquire(blocking=False):
            raise psycopg.OperationalError("PostgreSQL does not answer.")
        try:
            return self._connect(conn_params)
        finally:
            _trying.release()

    def _connect(self, conn_params: dict[str, Any]) -> Any:
        try:
            connection = super().get_new_connection(conn_params)
        except psycopg.errors.ConnectionTimeout:
            _silent.set()
            raise
        connection.__class__ = LimitedConnection  # Django offers no way to name the class
        connection.adapters.register_loader("timestamptz", TimeLoader)
        connection.answer_seconds, connection.autocommit = CONNECT_SECONDS, True
        connection.limit(stall=settings.PORTAL_STALL_SECONDS, lock=lock_seconds(), query=settings.PORTAL_QUERY_SECONDS)
        _silent.clear()  # only now: a pooler accepts connections for a server that is silent
        return connection

    def _set_autocommit(self, autocommit: bool) -> None:
        """Django switches it off to begin a transaction."""
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        if not autocommit:
            try:
                with self.wrap_database_errors:
                    self.connection.send_limits("LOCAL")
            except BaseException:
                self.close()  # `atomic` does not clean up after a block that it could not enter
                raise

    def lift_limits(self) -> None:
        """For as long as this connection lasts."""
        self.ensure_connection()
        self.connection.limit(stall=0, lock=0, query=0)

    def is_usable(self) -> bool:
        """Django asks before a request's first query, which so learns of a silent server within seconds."""
        if self.connection is None:
            return False
        usual, self.connection.answer_seconds = self.connection.answer_seconds, HEALTH_CHECK_SECONDS
        try:
            return super().is_usable()
        finally:
            self.connection.answer_seconds = usual
