"""Hours are stored by person and by workspace, each by day and by month, so that no report reads everyone's every day.

A workspace is named by its id without a constraint: its totals outlast it, and an id is never used again.
"""

from django.db import models

from core import names
from tenants.models import Tenant

PERSONAL = 0  # as a `workspace_id`: what counts for no course
WHOLE_SITE = -1  # the same, in workspaces' rows only: the sum of all the others


class Hours(models.Model):
    """A row without a `resource` has the first three amounts. Each other resource has a row of its own."""

    day = models.DateField()
    workspace_id = models.BigIntegerField()
    resource = models.CharField(max_length=317, blank=True)
    cpu_hours = models.FloatField(default=0)
    memory_gib_hours = models.FloatField(default=0)
    disk_gib_hours = models.FloatField(default=0)
    other_hours = models.FloatField(default=0)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.day} {self.resource}".strip()


class WorkspaceHours(Hours):
    """It names nobody, and so stays when a person is purged."""

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["day", "workspace_id", "resource"], name="one_%(class)s")]


class WorkspaceDay(WorkspaceHours):
    pass


class WorkspaceMonth(WorkspaceHours):
    """`day` is the month's first."""


class TenantHours(Hours):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    is_own = models.BooleanField(help_text="Otherwise it is their share of a team's.")

    class Meta:
        abstract = True
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "day", "workspace_id", "is_own", "resource"], name="one_%(class)s"
            )
        ]
        indexes = [models.Index(fields=["day", "workspace_id"], name="%(class)s_by_day")]


class TenantDay(TenantHours):
    class Meta(TenantHours.Meta):
        verbose_name_plural = "usage by day"


class TenantMonth(TenantHours):
    """`day` is the month's first."""

    class Meta(TenantHours.Meta):
        verbose_name_plural = "usage by month"


class PurgedWorkspace(models.Model):
    """What reports call a workspace that is gone. It has that workspace's id."""

    id = models.BigIntegerField(primary_key=True)
    name = models.CharField(max_length=names.MAX_NAME)
    pretty_name = models.CharField(max_length=255)
    purged_on = models.DateField()

    def __str__(self) -> str:
        return self.name


class UsageCursor(models.Model):
    """All time from `since` to `until` is either counted or a gap. There is one row, and writers lock it."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    since = models.DateTimeField()
    until = models.DateTimeField()

    def __str__(self) -> str:
        return f"counted until {self.until}"


class UsageGap(models.Model):
    """A time in which no watcher saw the cluster's pods."""

    since = models.DateTimeField()
    until = models.DateTimeField(db_index=True)

    class Meta:
        ordering = ["since"]

    def __str__(self) -> str:
        return f"{self.since} to {self.until}"


class DiskReservation(models.Model):
    """The volumes of one namespace, whose id it has. Their hours are counted up to `since`."""

    id = models.BigIntegerField(primary_key=True)
    shares = models.JSONField(default=list, help_text="Each a workspace's id, a tenant's id, `is_own`, GiB.")
    since = models.DateTimeField(null=True, db_index=True)
    changed_at = models.DateTimeField(null=True, db_index=True, help_text="From when `shares` is out of date.")

    def __str__(self) -> str:
        return f"volumes of namespace {self.pk}"


class GpuPod(models.Model):
    """A pod that held a GPU when the cursor last moved."""

    uid = models.CharField(max_length=64, primary_key=True)
    namespace = models.ForeignKey("core.ManagedNamespace", models.CASCADE, related_name="+")
    name = models.CharField(max_length=names.MAX_NAME)
    workspace_id = models.BigIntegerField()
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="+", help_text="None for a team's.")
    gpus = models.PositiveIntegerField()
    since = models.DateTimeField()

    class Meta:
        verbose_name = "pod with a GPU"
        verbose_name_plural = "pods with a GPU"

    def __str__(self) -> str:
        return self.name
