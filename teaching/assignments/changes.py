"""How services hand a change to the engine. These check no permission and audit nothing. Call them inside `writing`."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core import bulk, names
from core.errors import Refused
from core.kube.metadata import Owner
from core.sync import lifecycle, namespaces, queue, restores
from core.sync.models import ManagedNamespace
from teaching.assignments.models import Assignment, Team

PREFIX = "team"
FEW = 10  # more new teams than this are prepared as bulk work


def add_teams(assignment: Assignment, teams: Sequence[Mapping[str, Any]]) -> list[Team]:
    """Store teams, each with a namespace reserved, and mark them due. Add their members in the same transaction.

    Each has the same keys: `name`, and any other attributes such as `title` and `student_id`.
    """
    wishes = [names.object_names(f"{assignment.workspace.name}.{assignment.name}.{one['name']}") for one in teams]
    keys = bulk.free_names(Team, wishes, field="key")
    reserved = namespaces.reserve_many(PREFIX, [Owner(Team.kind, key) for key in keys]) if keys else []
    rows = [{**one, "key": key, "namespace_id": pk} for one, key, pk in zip(teams, keys, reserved, strict=True)]
    bulk.insert(Team, rows, assignment_id=assignment.pk)
    added = assignment.teams.filter(key__in=keys)
    queue.mark_due(added, bulk=len(keys) > FEW)
    return list(added.select_related("namespace"))


def teams_changed(teams: QuerySet[Team]) -> None:
    """After any change to teams or their members. For a move, name both teams."""
    queue.mark_due(teams)


def assignment_changed(assignment: Assignment) -> None:
    """After it was made or changed. A change to the budget concerns each assignment of its workspace."""
    queue.touch(assignment)
    teams_changed(assignment.teams.all())


def delete(row: Assignment | Team) -> None:
    """End access and stop workloads now. Volumes stay until the grace period is over."""
    if not row.deleted_at:
        _set_deleted(row, deleted=True)
        restores.note_revocation()


def restore(row: Assignment | Team) -> None:
    if any(team.namespace.purging for team in _teams_of(row).filter(**_deleted_with(row)).select_related("namespace")):
        raise Refused("", _("`%s` is already being purged and cannot be restored.") % row.name)
    if row.deleted_at:
        _set_deleted(row, deleted=False)


def _deleted_with(row: Assignment | Team) -> dict[str, None]:
    return {"deleted_at": None} if isinstance(row, Assignment) else {}


def _teams_of(row: Assignment | Team) -> QuerySet[Team]:
    return row.teams.all() if isinstance(row, Assignment) else Team.objects.filter(pk=row.pk)


def _set_deleted(row: Assignment | Team, *, deleted: bool) -> None:
    row.deleted_at, row.purge_after = (timezone.now(), lifecycle.end_of_grace()) if deleted else (None, None)
    row.save(update_fields=["deleted_at", "purge_after"])
    schedule_purges(_teams_of(row))
    teams_changed(_teams_of(row))
    if isinstance(row, Assignment):
        queue.touch(row)


def schedule_purges(teams: QuerySet[Team]) -> None:
    """Give each namespace the first purge date of its team, assignment and course. The brake goes by that."""
    changed: list[ManagedNamespace] = []
    for team in teams.select_related("namespace", "assignment__workspace").defer("assignment__starter"):
        dates = (one.purge_after for one in (team, team.assignment, team.assignment.workspace))
        if (date := min(filter(None, dates), default=None)) != team.namespace.purge_after:
            team.namespace.purge_after, team.namespace.purge_approved = date, False
            changed.append(team.namespace)
    bulk.update(changed, ["purge_after", "purge_approved"])
