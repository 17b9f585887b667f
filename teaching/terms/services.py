"""A manager's say over a workspace's term."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from core import dates
from core.actor import SYSTEM, Actor
from core.audit.models import record
from core.errors import Refused
from core.mail import digests, outbox
from core.sync import edits, restores
from core.transactions import writing
from teaching.assignments.services import assignments
from tenants.enrolment import access, memberships
from tenants.enrolment.models import Block, Invitation, JoinLink, Membership, Role
from workspaces import services as workspaces
from workspaces.models import Workspace

# Sent inside the transaction of a new term, with `actor` and `workspace`.
term_started = Signal()


@dataclass(frozen=True)
class Clearance:
    """What a new term clears, and whom it keeps."""

    leaving: list[Membership]
    managers: list[Membership]
    pinned: list[Membership]  # a GitOps file owns their entry
    invitations: int
    blocks: int
    join_link: bool


def _members(actor: Actor, workspace: Workspace) -> QuerySet[Membership]:
    """The term is no matter for assistants."""
    return access.members_of(access.workspace_to_manage(actor, workspace.name).name)


def holders(*, actor: Actor, workspace: Workspace) -> list[Membership]:
    """Those who lose quota and rights when the workspace is archived."""
    return list(_members(actor, workspace).exclude(role=Role.CANDIDATE).order_by("tenant__username_key"))


@writing()
def set_end(*, actor: Actor, workspace: Workspace, ends_at: object) -> None:
    """Set, move or (with None) drop the end date."""
    _require_say(actor, workspace)
    changes = {"endsAt": dates.clean_future("endsAt", ends_at)}
    workspaces.update(actor=actor.elevated(), workspace=workspace, changes=changes)


@writing()
def archive(*, actor: Actor, workspace: Workspace) -> None:
    _require_say(actor, workspace)
    by_admin = not access.is_manager(actor, workspace.name)
    workspaces.set_archived(actor=actor.elevated(), workspace=workspace, archived=True, by_admin=by_admin)


@writing()
def restore(*, actor: Actor, workspace: Workspace, changes: Mapping[str, Any] | None = None) -> None:
    """Give quota and rights back. Unless `changes` has `endsAt`, the end date stays if it is still to come."""
    _require_say(actor, workspace)
    if changes and "endsAt" in changes:
        set_end(actor=actor, workspace=workspace, ends_at=changes["endsAt"])
    workspaces.set_archived(actor=actor.elevated(), workspace=workspace, archived=False)


def archive_ended() -> None:
    ended = Workspace.objects.filter(ends_at__lte=timezone.now(), archived_at=None, deleted_at=None)
    if ended.exists():  # asked first without the lock, since it is seldom so
        with writing():
            for workspace in ended:
                workspaces.set_archived(actor=SYSTEM, workspace=workspace, archived=True, by_admin=False)


def clearance(*, actor: Actor, workspace: Workspace) -> Clearance:
    leaving, managers, pinned = [], [], []
    for membership in _members(actor, workspace).order_by("tenant__username_key"):
        if membership.role == Role.MANAGER:
            managers.append(membership)
        elif _is_pinned(membership):
            pinned.append(membership)
        else:
            leaving.append(membership)
    invitations, blocks, links = (
        model.objects.filter(workspace=workspace).count() for model in (Invitation, Block, JoinLink)
    )
    return Clearance(leaving, managers, pinned, invitations, blocks, bool(links))


@writing()
def start_new_term(*, actor: Actor, workspace: Workspace, expect_removals: object, ends_at: object = None) -> Clearance:
    """Keep managers and settings, clear the rest, and restore the workspace if it is archived.

    `expect_removals` is how many people the preview showed as leaving.
    """
    _require_say(actor, workspace)
    if workspace.name in settings.PORTAL_BASE_WORKSPACES:
        raise Refused("", _("Everyone is always in `%s`, so it has no terms.") % workspace.name)
    cleared = clearance(actor=actor, workspace=workspace)
    if expect_removals != len(cleared.leaving):
        message = _("The number of people to remove is now %d. Check the list, then confirm that number.")
        raise Refused("expectRemovals", message % len(cleared.leaving))
    set_end(actor=actor, workspace=workspace, ends_at=ends_at)
    # A deleted tenant is in no list, but must not come back into the new term when restored.
    unlisted = Membership.objects.filter(workspace=workspace, tenant__deleted_at__isnull=False).select_related("tenant")
    leaving = (*cleared.leaving, *unlisted.exclude(role=Role.MANAGER))
    removed = [membership.tenant for membership in leaving if not _is_pinned(membership)]
    memberships.store_role(actor, workspace.name, removed, None, "A new term was started.")
    assignments.close_term(actor=actor, workspace=workspace)
    if not _told_of_archiving(workspace):
        outbox.post_many(_farewell(workspace, one) for one in cleared.leaving if _had_a_place(one))
    for model in (Invitation, Block, JoinLink):
        model.objects.filter(workspace=workspace).delete()
    restores.note_revocation()
    counts = {"members": len(cleared.leaving), "invitations": cleared.invitations, "blocks": cleared.blocks}
    record(actor, "new term", workspace.kind, workspace.name, workspace=workspace.name, before=counts)
    term_started.send(Workspace, actor=actor, workspace=workspace)
    restore(actor=actor, workspace=workspace)
    return cleared


def _told_of_archiving(workspace: Workspace) -> bool:
    """That news waits for a digest, which a new term straight afterwards would cancel."""
    surely_sent = timezone.now() - digests.gathering_time() - timedelta(minutes=5)
    return bool(workspace.archived_at and workspace.archived_at < surely_sent)


def _had_a_place(membership: Membership) -> bool:
    return membership.role == Role.USER and membership.tenant.active


def _farewell(workspace: Workspace, membership: Membership) -> outbox.Letter:
    key = f"term over {workspace.name} {membership.tenant.name} {timezone.localdate()}"
    return outbox.Letter(key, membership.tenant.email, "term_over", {"workspace": workspace})


def _is_pinned(membership: Membership) -> bool:
    return membership.tenant.file_owns(f"workspaces.{membership.workspace_id}")


def why_no_say(actor: Actor, workspace: Workspace) -> str:
    """Why a manager can change nothing about the term; empty if they can."""
    if workspace.archived_by_admin and not actor.is_admin:
        return _("An admin archived this workspace, so only an admin can restore it.")
    return ""


def _require_say(actor: Actor, workspace: Workspace) -> None:
    access.require_manager(actor, workspace.name)
    edits.refresh(workspace)
    if reason := why_no_say(actor, workspace):
        raise actor.refusal(reason)
