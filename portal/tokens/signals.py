"""A restored database cannot tell which tokens were revoked, or emergency links used, since its backup."""

from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from core.actor import SYSTEM
from core.sync.restores import database_restored
from portal.signin.models import EmergencyLink
from portal.tokens import services
from portal.tokens.models import ApiToken


@receiver(database_restored)
def revoke_all(**_: Any) -> None:
    EmergencyLink.objects.all().delete()
    for token in ApiToken.objects.filter(revoked_at=None, expires_at__gt=timezone.now()).select_related("account"):
        services.revoke(actor=SYSTEM, token=token)
