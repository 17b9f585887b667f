from django.conf import settings
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from tenants.models import Tenant


class ApiTokenQuerySet(models.QuerySet["ApiToken"]):
    def unended(self) -> "ApiTokenQuerySet":
        """Those that work, or would but for a lapse."""
        barred = ~Q(deleted_at=None, suspended_at=None) | Q(access_ended_at__gt=OuterRef("created_at"))
        return (
            self.filter(revoked_at=None, expires_at__gt=timezone.now(), account__enabled=True)
            .exclude(account__access_ended_at__gt=models.F("created_at"))
            .exclude(Exists(Tenant.objects.filter(barred, sub=OuterRef("account__sub"))))
        )

    def valid(self) -> "ApiTokenQuerySet":
        """Those that work: `ApiToken.valid` as a query."""
        lapsed = Tenant.objects.filter(sub=OuterRef("account__sub"), lapsed_at__isnull=False)
        return self.unended().exclude(Exists(lapsed))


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

    objects = ApiTokenQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name

    @property
    def valid(self) -> bool:
        since = self.account.valid_from
        outlived = since is not None and self.created_at < since
        ended = self.revoked_at or self.expires_at <= timezone.now() or outlived
        lapsed = self.account.tenant and self.account.tenant.lapsed_at
        return self.account.is_active and not ended and not lapsed
