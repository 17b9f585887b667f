from django.db import models


class Logout(models.Model):
    """Keycloak's word that one session (`sid`) has ended, or, without a `sid`, every session of an account."""

    sid = models.CharField(max_length=255, blank=True, db_index=True)
    sub = models.CharField(max_length=255, blank=True)
    at = models.DateTimeField(help_text="By Keycloak's clock, like the `iat` that it is compared with.")

    def __str__(self) -> str:
        return self.sid or self.sub


class EmergencyLink(models.Model):
    """Signs one person in as an admin without Keycloak. Only its hash is stored, and using it deletes it."""

    digest = models.CharField(max_length=64, unique=True)
    reason = models.CharField(max_length=255, blank=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"emergency link {self.pk}"
