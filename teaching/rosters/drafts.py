"""Keeping a roster's cells between the steps of an import, for its uploader alone and for an hour at most."""

from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from teaching.rosters import files
from tenants.enrolment.models import RosterDraft
from tenants.models import Account
from workspaces.models import Workspace

KEPT_FOR = timedelta(hours=1)


def keep(owner: Account, workspace: Workspace, table: files.Table) -> RosterDraft:
    """It takes the place of the owner's earlier one for this workspace."""
    RosterDraft.objects.filter(owner=owner, workspace=workspace).delete()
    return RosterDraft.objects.create(owner=owner, workspace=workspace, table=table.to_json())


def find(owner: Account, workspace: Workspace, key: UUID) -> RosterDraft | None:
    fresh = RosterDraft.objects.filter(created_at__gt=timezone.now() - KEPT_FOR)
    return fresh.filter(pk=key, owner=owner, workspace=workspace).first()


def forget_expired() -> None:
    RosterDraft.objects.filter(created_at__lte=timezone.now() - KEPT_FOR).delete()
