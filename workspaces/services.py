"""Changes to a workspace itself. All need an admin; `teaching.services` lets managers make some of them."""

from collections.abc import Mapping
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from core import dates, names
from core.actor import Actor
from core.errors import Refused
from core.fields import Cleaners, as_attributes, clean_fields
from core.kube.metadata import Owner
from core.permissions import clean_permissions
from core.quota import clean_quota, keeping
from core.sync import edits, lifecycle, namespaces
from core.text import clean_choice, clean_text, clean_time
from core.transactions import writing
from workspaces.models import AutoEnroll, Workspace

MAX_GPU_HOURS = 100_000


def _clean_gpu_hours(value: object) -> int | None:
    if value is None or (type(value) is int and 0 <= value <= MAX_GPU_HOURS):
        return value
    message = _("GPU hours must be a whole number from 0 to %(most)d. Without any, there is no limit.")
    raise Refused("gpuHoursPerWeek", message % {"most": MAX_GPU_HOURS})


FIELDS: Cleaners = {
    "prettyName": lambda value: clean_text("prettyName", value),
    "autoEnroll": lambda value: clean_choice("autoEnroll", "" if value is None else value, AutoEnroll.values),
    "quota": lambda value: clean_quota(value, min_instances=1),
    "permissions": clean_permissions,
    "gpuHoursPerWeek": _clean_gpu_hours,
    "description": lambda value: clean_text("description", value, limit=2000, required=False, lines=True),
    "endsAt": lambda value: clean_time("endsAt", value),
}


@writing()
def create(*, actor: Actor, name: str, fields: Mapping[str, Any], known_namespace: str = "") -> Workspace:
    actor.require_admin()
    name = names.clean_name("name", name)
    values = as_attributes(clean_fields(FIELDS, fields, required=("prettyName", "quota")))
    dates.refuse_typed_past(actor, "endsAt", values.get("ends_at"))
    lifecycle.require_free_name(Workspace, name)
    namespace = namespaces.reserve("workspace", Owner(Workspace.kind, name), known_namespace)
    workspace = Workspace.objects.create(name=name, namespace=namespace, **values)
    edits.created(actor, workspace, values)
    return workspace


def clean_changes(workspace: Workspace, changes: Mapping[str, Any]) -> dict[str, Any]:
    """New values for a fresh row's attributes. Permissions and optional parts of the quota that are not named stay."""
    given = dict(changes)
    if "quota" in given:
        given["quota"] = keeping(workspace.quota, given["quota"])
    if isinstance(given.get("permissions"), Mapping):
        given["permissions"] = {**(workspace.permissions or {}), **given["permissions"]}
    return as_attributes(clean_fields(FIELDS, given))


@writing()
def update(*, actor: Actor, workspace: Workspace, changes: Mapping[str, Any]) -> None:
    actor.require_admin()
    edits.refresh(workspace)
    values = clean_changes(workspace, changes)
    dates.refuse_typed_past(actor, "endsAt", values.get("ends_at"), workspace.ends_at)
    edits.edit(actor, workspace, "update", **values)


@writing()
def set_archived(*, actor: Actor, workspace: Workspace, archived: bool, by_admin: bool = True) -> None:
    """An archived workspace keeps its members and volumes, but grants no quota and no rights.

    `by_admin` is false where its managers or its end date archive it; only then may its managers restore it.
    An admin's archiving takes that right away from one that is archived already.
    Restoring drops an end date that has passed, which would otherwise archive it again at once.
    """
    actor.require_admin()
    edits.refresh(workspace)
    if archived:
        since, locked = workspace.archived_at or timezone.now(), by_admin or workspace.archived_by_admin
        edits.edit(actor, workspace, "archive", archived_at=since, archived_by_admin=locked)
    elif workspace.archived_at:
        edits.edit(
            actor, workspace, "unarchive", archived_at=None, archived_by_admin=False, ends_at=workspace.end_to_come
        )
