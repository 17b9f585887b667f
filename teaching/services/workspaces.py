"""The settings of a workspace that its managers may change."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _

from core.actor import Actor
from core.sync import edits
from core.transactions import writing
from tenants.enrolment import access
from workspaces import services as workspaces
from workspaces.models import Workspace

MANAGERS_FIELDS = ("pretty_name", "description", "auto_enroll", "ends_at")


@writing()
def update_workspace(*, actor: Actor, workspace: Workspace, changes: Mapping[str, Any]) -> None:
    """An admin may change all of a workspace; a manager all but its quota, GPU hours and permissions."""
    access.require_manager(actor, workspace.name)
    edits.refresh(workspace)
    values = workspaces.clean_changes(workspace, changes)
    if any(value != getattr(workspace, field) for field, value in values.items() if field not in MANAGERS_FIELDS):
        actor.require_admin()
    moves_end = values.get("ends_at", workspace.ends_at) != workspace.ends_at
    if moves_end and workspace.archived_by_admin and not actor.is_admin:
        raise actor.refusal(_("An admin archived this workspace, so only an admin can change its end date."))
    workspaces.update(actor=actor.elevated(), workspace=workspace, changes=changes)
