from django.db import models
from django.utils import timezone


class SshKey(models.Model):
    """One entry of `spec.publicKeys`. An entry with a problem came from the cluster; it is kept but never served."""

    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="keys")
    line = models.TextField(help_text="Exactly as it stands in the Tenant.")
    name = models.CharField(max_length=200, blank=True)
    type = models.CharField(max_length=64, blank=True)
    blob = models.TextField(blank=True)
    fingerprint = models.CharField(max_length=64, blank=True, db_index=True)
    problem = models.TextField(blank=True)
    added_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        verbose_name = "SSH key"
        constraints = [
            models.UniqueConstraint(fields=["fingerprint"], condition=models.Q(problem=""), name="one_owner_per_key")
        ]

    def __str__(self) -> str:
        return self.fingerprint or "unreadable key"
