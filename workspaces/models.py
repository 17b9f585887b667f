from datetime import datetime

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.sync.models import ManagedNamespace, Resource


class AutoEnroll(models.TextChoices):
    CLOSED = "", _("Closed: managers add people")
    WITH_APPROVAL = "withApproval", _("On request: a manager approves")
    IMMEDIATE = "immediate", _("Open: anyone can join")


class Workspace(Resource):
    kind = "workspace"

    pretty_name = models.CharField(max_length=255)
    description = models.TextField(blank=True)
    auto_enroll = models.CharField(max_length=16, choices=AutoEnroll, blank=True)
    quota = models.JSONField(help_text="What each member gets: cpu, memory, instances, disk and otherResources.")
    extra_quota = models.JSONField(
        null=True, blank=True, editable=False, help_text="Part of `quota` now. Only release 0.1 reads it."
    )
    permissions = models.JSONField(
        null=True, blank=True, help_text="What members may do beside their quota: ingress, tolerations, storageClasses."
    )
    gpu_hours_per_week = models.PositiveIntegerField(
        _("GPU hours a week"),
        null=True,
        blank=True,
        default=None,
        db_default=None,
        help_text="For each member. Null sets no limit.",
    )
    ends_at = models.DateTimeField(null=True, blank=True)
    archived_at = models.DateTimeField(null=True, blank=True)
    archived_by_admin = models.BooleanField(default=False, db_default=False, help_text="Managers cannot undo it.")
    namespace = models.OneToOneField(ManagedNamespace, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["name"]

    @property
    def active(self) -> bool:
        return not self.deleted_at and not self.archived_at

    @property
    def end_to_come(self) -> datetime | None:
        return self.ends_at if self.ends_at and self.ends_at > timezone.now() else None

    @property
    def namespaces(self) -> list[ManagedNamespace]:
        return [self.namespace]
