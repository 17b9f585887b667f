"""Writing thousands of rows while others wait for the write lock."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import DEFAULT_DB_ALIAS, connections, models

from core.prepared import Argument, prepared

ROWS_AT_ONCE = 500


def insert(model: type[models.Model], rows: Sequence[Mapping[str, Any]], **shared: Any) -> None:
    """Each of `rows` has the same keys, which are attribute names such as `tenant_id`; `shared` holds for them all.

    `bulk_create` builds an expression for every value of every row, defaults included, which makes a large import hold
    the lock about half as long again. Here each default is prepared once. PostgreSQL gets the rest as one JSON text.
    """
    if not rows:
        return
    connection, template = connections[DEFAULT_DB_ALIAS], model(**shared)
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    varying = [field for field in fields if field.attname in rows[0]]
    fixed = [field for field in fields if field not in varying]
    constants = [field.get_db_prep_save(getattr(template, field.attname), connection) for field in fixed]
    quote = connection.ops.quote_name
    table, names = quote(model._meta.db_table), [quote(str(field.column)) for field in (*varying, *fixed)]
    head = f"INSERT INTO {table} ({', '.join(names)})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql" and len(rows) > 1:
            values = ", ".join(names[: len(varying)] + ["%s"] * len(fixed))
            query = f"{head} SELECT {values} FROM jsonb_populate_recordset(NULL::{table}, %s)"
            for start in range(0, len(rows), ROWS_AT_ONCE):
                cursor.execute(query, [*constants, _as_json(rows[start : start + ROWS_AT_ONCE], varying)])
        else:
            columns = [_prepared(field, [row[field.attname] for row in rows], connection) for field in varying]
            query = f"{head} VALUES ({', '.join(['%s'] * len(fields))})"
            cursor.executemany(query, [[*row, *constants] for row in zip(*columns, strict=True)])


def update(rows: Sequence[models.Model], names: Sequence[str]) -> None:
    """Store these fields of each row. `bulk_update` would build a CASE for each, at ten times the cost."""
    if not rows:
        return
    connection, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields = [field for field in meta.concrete_fields if field.name in names]
    if connection.vendor == "postgresql" and len(rows) > 1:
        _update_from_json(rows, fields, connection)
        return
    columns = [_prepared(field, [getattr(row, field.attname) for row in rows], connection) for field in fields]
    quote = connection.ops.quote_name
    changes = ", ".join(f"{quote(str(field.column))} = %s" for field in fields)
    values = list(zip(*columns, (row.pk for row in rows), strict=True))
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {quote(meta.db_table)} SET {changes} WHERE id = %s", values)


def _update_from_json(rows: Sequence[models.Model], fields: list["models.Field[Any, Any]"], connection: Any) -> None:
    """One statement for many rows, which is quoted once here and planned once there."""
    quote = connection.ops.quote_name
    table, columns = quote(rows[0]._meta.db_table), [quote(field.column) for field in fields]
    changes = ", ".join(f"{column} = given.{column}" for column in columns)
    sent = [rows[0]._meta.pk, *fields]
    source = f"jsonb_populate_recordset(NULL::{table}, %s) AS given"
    query = f"UPDATE {table} SET {changes} FROM {source} WHERE {table}.id = given.id AND {table}.id = ANY(%s)"
    with connection.cursor() as cursor:
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = {row.pk: row for row in rows[start : start + ROWS_AT_ONCE]}
            given = ({one.attname: getattr(row, one.attname) for one in sent} for row in some.values())
            cursor.execute(query, [_as_json(given, sent), list(some)])


def _as_json(rows: Iterable[Mapping[str, Any]], fields: list["models.Field[Any, Any]"]) -> str:
    def value(field: "models.Field[Any, Any]", given: object) -> object:
        prepared = field.get_prep_value(given)
        return str(prepared) if isinstance(prepared, datetime) else prepared  # the encoder would cut it to milliseconds

    records = [{one.column: value(one, row[one.attname]) for one in fields} for row in rows]
    return json.dumps(records, cls=DjangoJSONEncoder)


def free_names(
    model: type[models.Model], wishes: Sequence[Iterator[str]], taken: Iterable[str] = (), *, field: str = "name"
) -> list[str]:
    """From each list of candidates, the first name that no row has. One query, unless a first choice is taken."""
    chosen: dict[int, str] = {}
    used = set(taken)
    while tried := {index: next(wish) for index, wish in enumerate(wishes) if index not in chosen}:
        used.update(_taken(list(tried.values()), model=model, field=field))
        for index, name in tried.items():
            if name not in used:
                chosen[index] = name
                used.add(name)
    return [chosen[index] for index in range(len(wishes))]


@prepared
def _taken(names: Argument, *, model: type[models.Model], field: str) -> models.QuerySet[Any, str]:
    return model._default_manager.filter(**{f"{field}__in": names}).order_by().values_list(field, flat=True)


def _prepared(field: "models.Field[Any, Any]", values: list[Any], connection: Any) -> list[Any]:
    plain = isinstance(field, models.CharField)
    return [one if plain and type(one) is str else field.get_db_prep_save(one, connection) for one in values]
