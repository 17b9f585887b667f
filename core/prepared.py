"""Queries that are compiled once. Building and compiling a queryset takes several times as long as running it.

    @prepared
    def named(name: Argument, *, limit: int) -> QuerySet[Tenant]:
        return Tenant.objects.filter(name=name)[:limit]

    named("ada", limit=1)  # a list

The function runs once, with placeholders for its positional arguments, so it can only pass those on to a filter. They
are texts, numbers or times, or lists of them for `__in`. None matches nothing. Keyword arguments are real values, and
each combination is compiled by itself. Nothing else may vary: not the clock, and no setting. No row is ever kept, and
the server is not asked to prepare anything, so a pooler is no obstacle.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, wraps
from itertools import count
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.sql import UpdateQuery

Argument = Any
Row = TypeVar("Row")
Lengths = tuple[int | None, ...]  # of each argument that is a list

VARIANTS = 128  # of one query
LONGEST_LIST = 250


@dataclass(frozen=True)
class _Slot:
    index: int


def prepared(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., list[Row]]:
    """The rows are what the queryset would give, except that `prefetch_related` does nothing."""

    @lru_cache(VARIANTS)
    def compiled(lengths: Lengths, **constants: Any) -> tuple[Any, ...]:
        queryset = build(*_placeholders(lengths), **constants)
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = compiler.as_sql()
        converters = compiler.get_converters([column[0] for column in compiler.select[: compiler.col_count]])
        return queryset, compiler, sql, params, converters

    @wraps(build)
    def run(*arguments: Any, **constants: Any) -> list[Row]:
        lengths = _lengths(arguments)
        if not _is_worth_keeping(lengths):
            return list(build(*arguments, **constants))
        queryset, compiler, sql, params, converters = compiled(lengths, **constants)
        connection = connections[DEFAULT_DB_ALIAS]
        with connection.cursor() as cursor:
            cursor.execute(sql, _filled(params, arguments, connection))
            rows = cursor.fetchall()
        done = _like(
            compiler,
            connection=connection,
            execute_sql=lambda *_, **__: [[row[: compiler.col_count] for row in rows]],
            get_converters=lambda _columns: converters,
            has_composite_fields=lambda _columns: False,
        )
        query = _like(queryset.query, get_compiler=lambda *_, **__: done)
        return list(queryset._iterable_class(_like(queryset, _query=query)))

    return run


def prepared_update(build: Callable[..., tuple[QuerySet[Any], Mapping[str, Any]]]) -> Callable[..., int]:
    """The same for `rows.update(**values)`. The function gives those two, and a call gives the number of rows."""

    @lru_cache(VARIANTS)
    def compiled(lengths: Lengths, **constants: Any) -> tuple[str, Sequence[Any]]:
        rows, values = build(*_placeholders(lengths), **constants)
        query: Any = rows.query.chain(UpdateQuery)
        query.add_update_values(values)
        return query.get_compiler(DEFAULT_DB_ALIAS).as_sql()

    @wraps(build)
    def run(*arguments: Any, **constants: Any) -> int:
        lengths = _lengths(arguments)
        if not _is_worth_keeping(lengths):
            rows, values = build(*arguments, **constants)
            return rows.update(**values)
        sql, params = compiled(lengths, **constants)
        connection = connections[DEFAULT_DB_ALIAS]
        with transaction.mark_for_rollback_on_error(), connection.cursor() as cursor:
            cursor.execute(sql, _filled(params, arguments, connection))
            return cursor.rowcount

    return run


def first(rows: Sequence[Row]) -> Row | None:
    return rows[0] if rows else None


def _lengths(arguments: Sequence[Any]) -> Lengths:
    return tuple(len(one) if isinstance(one, list) else None for one in arguments)


def _is_worth_keeping(lengths: Lengths) -> bool:
    """SQL has no empty list, and Django knows what follows from one. A very long one seldom comes twice."""
    return all(length is None or 0 < length <= LONGEST_LIST for length in lengths)


def _placeholders(lengths: Lengths) -> Iterator[RawSQL]:
    indexes = count()
    for length in lengths:
        slots = [_Slot(next(indexes)) for _ in range(length or 1)]
        yield RawSQL(", ".join(["%s"] * len(slots)), slots)


def _filled(params: Sequence[Any], arguments: Sequence[Any], connection: Any) -> list[Any]:
    values = [value for one in arguments for value in (one if isinstance(one, list) else [one])]
    adapt = connection.ops.adapt_unknown_value
    return [adapt(values[param.index]) if type(param) is _Slot else param for param in params]


def _like(original: Any, **changes: Any) -> Any:
    """A shallow copy, so that threads share nothing that a call sets. `copy.copy` would evaluate a queryset."""
    copy = object.__new__(type(original))
    copy.__dict__ = original.__dict__ | changes
    return copy
