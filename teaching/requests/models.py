from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.quota import Quota
from workspaces.models import Workspace


class RequestKind(models.TextChoices):
    WORKSPACE = "workspace", _("New workspace")
    QUOTA = "quota", _("More quota for a workspace")
    BUDGET = "budget", _("Larger budget for assignments")
    OVERRIDE = "override", _("Personal quota")


class RequestState(models.TextChoices):
    OPEN = "open", _("Waiting")
    APPROVED = "approved", _("Approved")
    DECLINED = "declined", _("Declined")
    WITHDRAWN = "withdrawn", _("Withdrawn")


class Request(models.Model):
    """What was asked stays as it was asked; what an admin made of it is kept beside it."""

    free_text = ("reason", "answer")  # searched when a person is erased

    kind = models.CharField(max_length=16, choices=RequestKind)
    state = models.CharField(max_length=16, choices=RequestState, default=RequestState.OPEN, db_index=True)
    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="requests")
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    workspace_name = models.CharField(max_length=253, blank=True)
    pretty_name = models.CharField(max_length=255, blank=True)
    expected_members = models.PositiveIntegerField(null=True, blank=True)
    quota = models.JSONField()
    ends_at = models.DateTimeField(null=True, blank=True)
    workspace = models.ForeignKey(
        Workspace, models.SET_NULL, null=True, blank=True, related_name="requests", help_text="Raised, or made for it."
    )

    closed_at = models.DateTimeField(null=True, blank=True)
    closed_by = models.CharField(max_length=255, blank=True)
    answer = models.TextField(blank=True)
    granted_quota = models.JSONField(null=True, blank=True)
    granted_ends_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("request", args=[self.pk])

    @property
    def amended(self) -> bool:
        """Whether it was approved with another quota or end than was asked for."""
        if not self.granted_quota:
            return False
        return Quota.of(self.granted_quota) != Quota.of(self.quota) or self.granted_ends_at != self.ends_at

    @property
    def is_open(self) -> bool:
        return self.state == RequestState.OPEN

    @property
    def title(self) -> str:
        if self.kind == RequestKind.OVERRIDE:
            return str(RequestKind.OVERRIDE.label)
        if self.kind == RequestKind.BUDGET:
            return _("Larger budget for assignments in %s") % self.pretty_name
        words = _("New workspace: %s") if self.kind == RequestKind.WORKSPACE else _("More quota for %s")
        return words % self.pretty_name
