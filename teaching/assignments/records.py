"""What the cluster keeps of a row: a team on its namespace, and an assignment in a ConfigMap of the portal's. Pure.

Each change to a record gets a new serial, which is stored before it is written. So a serial that this database has not
issued shows that the cluster knows better.
"""

import json
import re
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import CharField, Field

from core.errors import Refused
from core.fields import as_field
from core.kube import metadata
from core.kube.kinds import Object, annotations_of
from core.quota import clean_quota
from teaching.assignments.models import Assignment, AssignmentBudget, Recorded, Team

_BOTH = ("name", "title", "closes_at", "created_at", "deleted_at", "purge_after")
_COLUMNS: dict[type[Recorded], tuple[str, ...]] = {
    Team: (*_BOTH, "marking_until", "closed_at", "starter_asked_at", "starter_mode"),
    Assignment: (
        *(*_BOTH, "description", "quota", "opens_at", "individual", "team_size", "self_service"),
        *("internet", "allowed_traffic", "exclusive", "rbac"),
    ),
}


def of_team(team: Team) -> str:
    course = {"workspace": team.assignment.workspace.name, "assignment": team.assignment.name}
    members = sorted(member.tenant.name for member in team.seats)
    return _text(team, course | {"student": team.student.name if team.student else "", "members": members})


def of_assignment(assignment: Assignment, budget: AssignmentBudget | None) -> str:
    granted = budget and {"quota": budget.quota, "examiners": sorted(one.name for one in budget.examiners.all())}
    return _text(assignment, {"workspace": assignment.workspace.name, "budget": granted})


def _text(row: Recorded, more: Object) -> str:
    values = {as_field(column): getattr(row, column) for column in _COLUMNS[type(row)]} | more
    return json.dumps(values, default=datetime.isoformat, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def read(model: type[Recorded], item: Object) -> tuple[dict[str, Any], Object] | None:
    """The row's columns, and the whole record. None if it is missing or garbled."""
    try:
        record = json.loads(annotations_of(item)[metadata.RECORD])
        fields: list[Any] = [model._meta.get_field(column) for column in _COLUMNS[model]]
        columns = {field.name: _clean(field, record[as_field(field.name)]) for field in fields}
        if model is Assignment:
            budget = record["budget"] or {"quota": None, "examiners": []}
            for quota in filter(None, (record["quota"], budget["quota"])):
                clean_quota(quota, min_instances=0)
            texts: Sequence[Any] = [*budget["examiners"], *record["allowedTraffic"]]
        else:
            texts = [record["assignment"], record["student"], *record["members"]]
        return (columns, record) if all(isinstance(one, str) for one in (record["workspace"], *texts)) else None
    except (KeyError, TypeError, ValueError, ValidationError, Refused):
        return None


def _clean(field: "Field[Any, Any]", value: object) -> object:
    return value if value == "" and isinstance(field, CharField) else field.clean(value, None)


def serial_of(item: Object) -> int:
    text = annotations_of(item).get(metadata.SERIAL, "")
    return int(text) if re.fullmatch(r"[0-9]{1,15}", text) else 0


def is_newer(row: Recorded, live: Object) -> bool:
    return row.serial < serial_of(live) != row.next_serial and read(type(row), live) is not None


def issue_serial(row: Recorded) -> None:
    """One that may have been written already is kept, until the cluster is seen to have it or not."""
    row.next_serial = row.next_serial or max(row.serial + 1, time.time_ns() // 1_000_000)


def annotations(row: Recorded, record: str, live: Object | None, *, changed: bool = False) -> dict[str, str]:
    """`changed` says that something beside the record differs."""
    kept = serial_of(live) if live and not changed and annotations_of(live).get(metadata.RECORD) == record else 0
    return {metadata.RECORD: record, metadata.SERIAL: str(kept or row.next_serial)}
