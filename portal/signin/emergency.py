"""A way in for an operator while Keycloak is down. Whoever has a shell on the portal is an admin already."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from core.actor import SHELL, Door
from core.audit.models import record
from core.mail.models import hashed
from core.text import clean_text
from core.transactions import writing
from portal.signin.models import EmergencyLink
from tenants.models import LOCAL, Account

SUB = f"{LOCAL}emergency"
LINK_MINUTES = 10
SESSION_MINUTES = 30


@writing()
def issue(reason: str = "") -> str:
    """Returns the link, which cannot be seen again."""
    secret = secrets.token_urlsafe(32)
    link = EmergencyLink.objects.create(
        digest=hashed(secret),
        reason=clean_text("reason", reason, required=False),
        expires_at=timezone.now() + timedelta(minutes=LINK_MINUTES),
    )
    record(SHELL, "issue emergency link", "account", "emergency", note=link.reason)
    return f"{settings.PORTAL_URL}{reverse('emergency-sign-in')}?key={secret}"


def usable(secret: str) -> QuerySet[EmergencyLink]:
    return EmergencyLink.objects.filter(digest=hashed(secret), expires_at__gt=timezone.now())


@writing()
def redeem(secret: str) -> Account | None:
    link = usable(secret).first()
    if not link:
        return None
    link.delete()
    values = {"username": "emergency", "enabled": True, "is_admin": True, "password": "!"}
    account = Account.objects.update_or_create(sub=SUB, defaults=values)[0]
    record(account.actor(Door.ADMIN), "emergency sign-in", "account", "emergency", note=link.reason)
    return account
