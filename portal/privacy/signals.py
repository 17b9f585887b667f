"""An erasure ends with its purge: in the same transaction, so before anyone can take the name again."""

from typing import Any

from django.db.models.signals import pre_delete
from django.dispatch import receiver

from core.sync.edits import edited
from portal.privacy import eraser
from portal.privacy.eraser import PersonIdentifiers
from portal.privacy.models import Erasure
from tenants.models import Tenant


@receiver(pre_delete, sender=Tenant)
def finish_erasure(instance: Tenant, **_: Any) -> None:
    if erasure := Erasure.objects.filter(tenant=instance).first():
        eraser.scrub(PersonIdentifiers.called(instance.name, instance), erasure.pseudonym)


@receiver(edited, sender=Tenant)
def call_off_erasure(row: Tenant, action: str, **_: Any) -> None:
    """Applying the CR again brings a tenant back even from a purge."""
    if action == "restore":
        Erasure.objects.filter(tenant=row).delete()
