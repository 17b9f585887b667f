from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from workspaces.models import Workspace


class Role(models.TextChoices):
    MANAGER = "manager", _("Manager")
    USER = "user", _("Member")
    CANDIDATE = "candidate", _("Waiting for approval")


class Membership(models.Model):
    """One entry of a Tenant's `spec.workspaces`."""

    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="memberships")
    # `workspace_id` is the workspace's name, and there may be no such workspace. With `select_related`, `workspace` is
    # then None; the column itself is never null.
    workspace = models.ForeignKey(
        Workspace, models.DO_NOTHING, to_field="name", db_constraint=False, null=True, related_name="memberships"
    )
    role = models.CharField(max_length=16, choices=Role)
    since = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["tenant", "workspace"], name="one_role_per_workspace"),
            models.CheckConstraint(condition=models.Q(workspace__isnull=False), name="membership_names_a_workspace"),
        ]

    def __str__(self) -> str:
        return f"{self.role} of {self.workspace_id}"
