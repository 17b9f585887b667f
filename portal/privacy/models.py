from django.db import models


class Erasure(models.Model):
    """An erasure that waits for the end of its tenant's purge, since reconciles name the tenant until then."""

    tenant = models.OneToOneField("tenants.Tenant", models.CASCADE, related_name="+")
    pseudonym = models.CharField(max_length=32)

    def __str__(self) -> str:
        return self.pseudonym
