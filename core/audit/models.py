from collections.abc import Mapping, Sequence
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from core import bulk
from core.actor import Actor, Door


class AuditEntry(models.Model):
    """One change. It names its subject by text, so that it outlives it."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.CharField(max_length=255, db_index=True)
    door = models.CharField(max_length=16, choices=Door)
    action = models.CharField(max_length=64)
    kind = models.CharField(max_length=32)
    name = models.CharField(max_length=253)
    workspace = models.CharField(max_length=253, blank=True, db_index=True)
    before = models.JSONField(default=dict, blank=True, encoder=DjangoJSONEncoder)
    after = models.JSONField(default=dict, blank=True, encoder=DjangoJSONEncoder)
    note = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["kind", "name", "-id"])]
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.kind} {self.name}"


def record(actor: Actor, action: str, kind: str, name: str, **details: Any) -> AuditEntry:
    """Add an entry, inside the transaction of the change. `details` are `before`, `after`, `workspace` and `note`."""
    return AuditEntry.objects.create(actor=actor.name, door=actor.door, action=action, kind=kind, name=name, **details)


def record_many(actor: Actor, kind: str, entries: Sequence[Mapping[str, Any]], **shared: Any) -> None:
    """`record` for many subjects. Each entry has `name`, and whatever else is not `shared` by all."""
    bulk.insert(AuditEntry, entries, actor=actor.name, door=actor.door, kind=kind, **shared)
