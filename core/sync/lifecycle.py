"""Delete, restore, purge and re-sync, the same for tenants and workspaces.

A delete ends access and stops pods, and destroys nothing. A purge destroys the namespaces with their volumes
(`namespaces.converge`), a tenant's drive, a Keycloak account that the portal created, and a workspace's Keycloak roles.
When those are gone, `finish_purge` deletes the row with its keys and memberships. The audit trail stays.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import SYSTEM, Actor, Door
from core.audit.models import record
from core.errors import Forbidden, Refused
from core.sync import edits, restores
from core.sync.models import IssuedSpec, ManagedNamespace, Resource
from core.transactions import writing

# For apps above whose rows own namespaces and go with a purged row. Each has theirs purged, and says if any is left.
dependents: list[Callable[[Resource], bool]] = []


def end_of_grace() -> datetime:
    return timezone.now() + timedelta(seconds=settings.PORTAL_GRACE_SECONDS)


def require_free_name(model: type[Resource], name: str) -> None:
    if existing := model.objects.filter(name=name).first():
        if existing.purging:
            purging = _("`%s` is being purged. The name is free once that is complete.") % name
            raise Refused("name", f"{purging} {existing.last_error}".strip())
        deleted = _("`%s` was deleted and its data is still kept. Restore it, or purge it to free the name.")
        raise Refused("name", (deleted if existing.deleted_at else _("`%s` already exists.")) % name)


@writing()
def delete(*, actor: Actor, row: Resource) -> None:
    """End access and stop workloads now. Volumes stay until the grace period is over."""
    actor.require_admin()
    edits.refresh(row, deleted_too=True)
    if row.deleted_at:
        return
    if (row.kind, row.pk) == ("tenant", actor.tenant_id) and actor.door != Door.COMMAND:
        raise Forbidden(_("You cannot delete yourself. Ask another admin."))
    if row.gitops is not None and actor.door != Door.CLUSTER:
        raise Forbidden(_("`%s` is managed in a GitOps file, which would bring it back. Delete it there.") % row.name)
    edits.edit(actor, row, "delete", deleted_at=timezone.now(), purge_after=end_of_grace(), purge_approved=False)
    restores.note_revocation()


@writing()
def restore(*, actor: Actor, row: Resource) -> None:
    actor.require_admin()
    edits.refresh(row, deleted_too=True)
    if row.purging and actor.door != Door.CLUSTER:
        raise Refused("", _("`%s` is already being purged and cannot be restored.") % row.name)
    if edits.edit(actor, row, "restore", deleted_at=None, purge_after=None, purge_approved=False):
        row.cr_uid, row.cr_removed = "", False  # the missing CR is now one to write, not a deletion
        row.save(update_fields=["cr_uid", "cr_removed"])


@writing()
def purge(*, actor: Actor, row: Resource) -> None:
    """Destroy a deleted tenant's or workspace's namespaces and volumes now, without waiting for grace or brake."""
    actor.require_admin()
    edits.refresh(row, deleted_too=True)
    if not row.deleted_at:
        raise Refused("", _("`%s` is not deleted. Delete it first, then purge it.") % row.name)
    if not row.purging:
        edits.edit(actor, row, "purge", purge_after=timezone.now(), purge_approved=True)


@writing()
def resync(*, actor: Actor, row: Resource) -> None:
    actor.require_resync()
    edits.refresh(row, deleted_too=True)
    edits.recheck(actor, row)


@writing()
def finish_purge(row: Resource) -> None:
    """The end of a purge. Only now are the names free again."""
    reserved = [namespace.pk for namespace in row.namespaces]
    edits.edited.send(type(row), row=row, actor=SYSTEM, action="purged", before={})
    record(SYSTEM, "purged", row.kind, row.name)
    IssuedSpec.objects.filter(owner=str(row.owner)).delete()
    row.delete()
    ManagedNamespace.objects.filter(pk__in=reserved).delete()
