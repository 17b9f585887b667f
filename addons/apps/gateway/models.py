"""Neither table has a constraint on the portal's own, so a purge goes on while the add-on is switched off."""

from django.db import models
from django.utils import timezone

from core import names
from core.sync.models import ManagedNamespace
from tenants.models import Account


class Target(models.Model):
    """One port of one Service, and the host name that it has to itself."""

    label = models.CharField(max_length=names.MAX_LABEL, unique=True, help_text="Goes before PORTAL_APPS_DOMAIN.")
    namespace = models.ForeignKey(ManagedNamespace, models.CASCADE, related_name="+", db_constraint=False)
    service = models.CharField(max_length=names.MAX_LABEL)
    port = models.PositiveIntegerField()
    last_traffic_at = models.DateTimeField(default=timezone.now, help_text="Up to a minute and a half late.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "service", "port"], name="one_host_for_a_target")]

    def __str__(self) -> str:
        return self.label


class GatewaySession(models.Model):
    """Lets one browser reach one target, for as long as the portal session that it came from lasts."""

    target = models.ForeignKey(Target, models.CASCADE, related_name="+")
    account = models.ForeignKey(Account, models.CASCADE, related_name="+", db_constraint=False)
    key = models.CharField(max_length=40, help_text="Of the portal session. It never leaves the web process.")
    digest = models.CharField(max_length=64, unique=True, help_text="Of the one-time code, and then of the cookie.")
    handed_over = models.BooleanField(default=False)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"gateway session {self.pk}"
