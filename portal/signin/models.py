from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone

from core import support
from core.mail.models import hashed
from tenants.models import Account


class Logout(models.Model):
    """Keycloak's word that one session (`sid`) has ended, or, without a `sid`, every session of an account."""

    sid = models.CharField(max_length=255, blank=True, db_index=True)
    sub = models.CharField(max_length=255, blank=True)
    at = models.DateTimeField(help_text="By Keycloak's clock, like the `iat` that it is compared with.")

    def __str__(self) -> str:
        return self.sid or self.sub


@receiver(post_delete, sender=Account)
def sign_out_everywhere(instance: Account, **_: Any) -> None:
    """A purge or a rebind drops the account. Without this, an access token from before would make it again.

    The `sub` is hashed, since the person may have been erased.
    """
    Logout.objects.create(sub=hashed(instance.sub), at=timezone.now())


class KeycloakSession(models.Model):
    """The session at Keycloak that a sign-in came from. It is kept for a while after ours, for a late sign-out."""

    sid = models.CharField(max_length=255, unique=True)
    account = models.ForeignKey(Account, models.CASCADE, related_name="+")
    id_token = models.TextField(help_text="Keycloak wants it back at sign-out.")
    refresh_token = models.TextField(blank=True, help_text="Of no use without the portal's client secret.")
    issued_at = models.DateTimeField(help_text="The sign-in, by Keycloak's clock.")
    started_at = models.DateTimeField(help_text="The sign-in, by ours.")
    due_at = models.DateTimeField(null=True, blank=True, db_index=True)
    interrupted = models.BooleanField(default=False, help_text="Something has failed since the last renewal.")
    signed_out = models.BooleanField(default=False, help_text="Here, and perhaps not yet at Keycloak.")

    class Meta:
        verbose_name = "Keycloak session"

    def __str__(self) -> str:
        return f"Keycloak session {self.pk}"


class RefusedSignIn(models.Model):
    """All the times that one Keycloak account was turned away for one cause. Without a `sub`, nobody is known."""

    key = models.CharField(max_length=12, unique=True, help_text="Of its reference.")
    cause = models.CharField(max_length=32)
    sub = models.CharField(max_length=255, blank=True)
    username = models.CharField(max_length=100, blank=True, help_text="In lower case.")
    email = models.CharField(max_length=100, blank=True)
    email_verified = models.BooleanField(default=False)
    first_name = models.CharField(max_length=100, blank=True)
    last_name = models.CharField(max_length=100, blank=True)
    count = models.PositiveIntegerField(default=0)
    last_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        ordering = ["-last_at"]
        verbose_name = "refused sign-in"
        constraints = [models.UniqueConstraint(fields=["sub", "cause"], name="one_refusal_per_cause")]

    def __str__(self) -> str:
        return self.reference

    @property
    def reference(self) -> str:
        return support.reference(support.SIGN_IN, self.key)


class EmergencyLink(models.Model):
    """Signs one person in as an admin without Keycloak. Only its hash is stored, and using it deletes it."""

    digest = models.CharField(max_length=64, unique=True)
    reason = models.CharField(max_length=255, blank=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"emergency link {self.pk}"
