"""Adding hours to the four tables."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from django.db import connection

from teaching.usage.attribution import UsageShare
from teaching.usage.models import WHOLE_SITE, Hours, TenantDay, TenantMonth, WorkspaceDay, WorkspaceMonth
from tenants.models import Tenant

STANDARD = ("cpu", "memory", "disk")
COLUMNS = ("cpu_hours", "memory_gib_hours", "disk_gib_hours", "other_hours")
_OF_WORKSPACE = ("day", "workspace_id", "resource")
_OF_TENANT = (*_OF_WORKSPACE, "tenant_id", "is_own")


class NewHours:
    def __init__(self) -> None:
        self._rows: dict[tuple[Any, ...], list[float]] = defaultdict(lambda: [0.0] * len(COLUMNS))

    def add(self, share: UsageShare, day: date, hours: float, amounts: Iterable[tuple[str, float]]) -> None:
        for resource, amount in amounts:
            name, column = ("", STANDARD.index(resource)) if resource in STANDARD else (resource, -1)
            self._rows[day, share.workspace, name, share.tenant, share.is_own][column] += amount * share.amount * hours

    def store(self) -> None:
        """The share of someone who was purged meanwhile still counts for the course."""
        named = {key[3] for key in self._rows}
        there = set(Tenant.objects.filter(pk__in=named - {None}).order_by().values_list("pk", flat=True))
        people = [(key, values) for key, values in self._rows.items() if key[3] in there]
        courses = [
            ((day, one, resource), values)
            for (day, workspace, resource, *_), values in self._rows.items()
            for one in (workspace, WHOLE_SITE)
        ]
        for days, months, names, rows in (
            (TenantDay, TenantMonth, _OF_TENANT, people),
            (WorkspaceDay, WorkspaceMonth, _OF_WORKSPACE, courses),
        ):
            _increase(days, names, _summed(rows))
            _increase(months, names, _summed(((day.replace(day=1), *rest), values) for (day, *rest), values in rows))


def _summed(rows: Iterable[tuple[tuple[Any, ...], list[float]]]) -> dict[tuple[Any, ...], list[float]]:
    sums: dict[tuple[Any, ...], list[float]] = {}
    for key, values in rows:
        sums[key] = [one + other for one, other in zip(sums[key], values, strict=True)] if key in sums else values
    return sums


def _increase(model: type[Hours], names: tuple[str, ...], rows: Mapping[tuple[Any, ...], list[float]]) -> None:
    """`bulk_create` can replace a value on conflict, but not add to it."""
    table, columns = model._meta.db_table, (*names, *COLUMNS)
    sums = ", ".join(f"{column} = {table}.{column} + excluded.{column}" for column in COLUMNS)
    statement = (
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))}) "
        f"ON CONFLICT ({', '.join(names)}) DO UPDATE SET {sums}"
    )
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(statement, [(day.isoformat(), *rest, *values) for (day, *rest), values in rows.items()])
