from django.conf import settings
from django.db import models
from django.utils import timezone


class ApiToken(models.Model):
    """It acts as its account, with the rights that the account has at that moment. Only its hash is stored."""

    account = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="+", help_text="The token that made this one."
    )
    read_only = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name

    @property
    def valid(self) -> bool:
        since = self.account.valid_from
        outlived = since is not None and self.created_at < since
        return not self.revoked_at and self.expires_at > timezone.now() and self.account.is_active and not outlived
