from django.db import models


class Tally(models.Model):
    """One series. Of a histogram, `part` is `sum` or a bucket's bound, and a bucket counts only its own range."""

    name = models.CharField(max_length=64)
    kind = models.CharField(max_length=64, blank=True)
    part = models.CharField(max_length=32, blank=True)
    value = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "kind", "part"], name="one_tally_per_series")]
        verbose_name_plural = "tallies"

    def __str__(self) -> str:
        return f"{self.name} {self.kind} {self.part}"
