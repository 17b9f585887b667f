from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from core.sync.edits import edited
from core.sync.models import ManagedNamespace
from core.sync.quota_usage import storage_changed
from teaching.usage import volumes
from teaching.usage.models import PurgedWorkspace
from workspaces.models import Workspace


@receiver(storage_changed)
def note_volumes(namespaces: list[ManagedNamespace], **_: Any) -> None:
    volumes.note_changes((namespace.pk for namespace in namespaces), timezone.now())


@receiver(edited, sender=Workspace)
def keep_name(row: Workspace, action: str, **_: Any) -> None:
    if action == "purged":
        PurgedWorkspace(row.pk, row.name, row.pretty_name, timezone.localdate()).save()
