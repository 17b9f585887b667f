"""What follows from a change to a course or its members."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from core.actor import Actor
from core.sync import queue
from core.sync.edits import edited
from tenants.enrolment import invitations, matching
from tenants.enrolment.memberships import roles_changed
from tenants.enrolment.models import Membership, Role
from workspaces.models import Workspace


@receiver(edited, sender=Workspace)
def follow_gpu_hours(before: Mapping[str, Any], **_: Any) -> None:
    """At once, so that a raise comes before a stop that is due."""
    if "gpu_hours_per_week" in before:
        transaction.on_commit(lambda: queue.send("teaching.tasks.review_gpu_hours"))


@receiver(roles_changed)
def withdraw_leftovers(
    actor: Actor,
    workspace_name: str,
    moves: Sequence[tuple[Membership, str | None]],
    demoted: Sequence[Membership] = (),
    **_: Any,
) -> None:
    """Someone who is removed or demoted must not get their place back through an invitation that was left over."""
    losing = {*demoted, *(entry for entry, role in moves if role is None)}
    if not losing:
        return
    addresses = {matching.trusted_address(entry.tenant) for entry in losing}
    # An address that is only typed may be verified later. But anyone could type a classmate's, and then leave or have
    # a request rejected, to cancel that person's invitation.
    addresses |= {
        entry.tenant.email for entry in losing if entry.role != Role.CANDIDATE and entry.tenant_id != actor.tenant_id
    }
    usernames = {entry.tenant.username_key for entry in losing}
    if left := list(matching.invitations_to(workspace_name, usernames, addresses).select_related("workspace")):
        invitations.discard(actor, left[0].workspace, left, "Its person was removed or demoted.")
