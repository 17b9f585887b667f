from datetime import datetime

from django.db import models
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from core import names
from core.kube.metadata import Owner
from core.loading import QuickLoading
from core.sync.models import ManagedNamespace, Queued
from tenants.enrolment.models import Invitation
from workspaces.models import Workspace


class Phase(models.TextChoices):
    BEFORE = "before", _("Not open yet")
    OPEN = "open", pgettext_lazy("state", "Open")
    CLOSED = "closed", _("Closed")


def phase_at(now: datetime, opens_at: datetime | None, closes_at: datetime | None) -> Phase:
    """Without `opens_at` it is open from the start, and without `closes_at` for good."""
    if opens_at and now < opens_at:
        return Phase.BEFORE
    return Phase.CLOSED if closes_at and closes_at <= now else Phase.OPEN


class AssignmentBudget(models.Model):
    """What admins let a workspace's assignments use at one time."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="assignment_budget")
    quota = models.JSONField(null=True, blank=True, help_text="For all teams together; null for the default.")
    examiners = models.ManyToManyField(
        "tenants.Tenant", blank=True, related_name="+", help_text="The managers who may hold exclusive exams."
    )

    def __str__(self) -> str:
        return f"assignment budget of {self.workspace}"


class Recorded(Queued):
    """A row of which the cluster keeps a record, for a database that is lost or restored."""

    created_at = models.DateTimeField(default=timezone.now)
    deleted_at = models.DateTimeField(null=True, blank=True)
    purge_after = models.DateTimeField(null=True, blank=True, help_text="The end of its own grace period.")
    serial = models.PositiveBigIntegerField(default=0, help_text="The serial last seen on its record.")
    next_serial = models.PositiveBigIntegerField(default=0, help_text="Issued, and perhaps written.")

    class Meta:
        abstract = True


class Assignment(Recorded):
    kind = "assignment"
    free_text = ("description",)

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="assignments")
    name = models.CharField(max_length=names.MAX_LABEL)
    title = models.CharField(max_length=255)
    description = models.TextField(blank=True)
    quota = models.JSONField(help_text="What each team gets.")
    opens_at = models.DateTimeField(null=True, blank=True)
    closes_at = models.DateTimeField(null=True, blank=True)
    starter = models.TextField(blank=True, help_text="YAML, applied once to each namespace.")
    individual = models.BooleanField(default=False, help_text="Each student is a team.")
    team_size = models.PositiveSmallIntegerField(null=True, blank=True)
    self_service = models.BooleanField(default=False, help_text="Students form their teams, up to `team_size`.")
    internet = models.BooleanField(default=True)
    allowed_traffic = models.JSONField(default=list, blank=True, help_text="What may be reached without `internet`.")
    exclusive = models.BooleanField(default=False, help_text="While open, its members' other namespaces are closed.")
    rbac = models.BooleanField(default=False, help_text="Teams may write Roles, RoleBindings and NetworkPolicies.")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_assignment_per_name")]

    def __str__(self) -> str:
        return f"{self.workspace.name}/{self.name}"

    @property
    def active(self) -> bool:
        return not self.deleted_at and self.workspace.active

    @property
    def phase(self) -> Phase:
        """That of a team without an extension."""
        return phase_at(timezone.now(), self.opens_at, self.closes_at)


class Team(Recorded):
    """Made by `changes.add_teams`, which reserves its namespace."""

    kind = "team"
    timed = True
    free_text = ("title",)

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="teams")
    name = models.CharField(max_length=names.MAX_NAME)
    key = models.CharField(max_length=names.MAX_NAME, unique=True, help_text="Names it as an owner in the cluster.")
    title = models.CharField(max_length=255, blank=True)
    student = models.ForeignKey(
        "tenants.Tenant",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="Whose it is, in an individual assignment. It stays theirs when they leave the course.",
    )
    invitations = models.ManyToManyField(Invitation, blank=True, related_name="teams")
    namespace = models.OneToOneField(ManagedNamespace, models.PROTECT, related_name="+")
    closes_at = models.DateTimeField(null=True, blank=True, help_text="Its extension, in place of the assignment's.")
    marking_until = models.DateTimeField(null=True, blank=True, help_text="Staff run its workloads, though closed.")
    last_activity_at = models.DateTimeField(null=True, blank=True)
    starter_asked_at = models.DateTimeField(null=True, blank=True)
    starter_mode = models.CharField(max_length=16, blank=True)

    # Written by reconciles.
    opened_at = models.DateTimeField(null=True, blank=True, help_text="When its members were really let in.")
    closed_at = models.DateTimeField(null=True, blank=True, help_text="When they could really write no more.")
    starter_applied_at = models.DateTimeField(null=True, blank=True)
    starter_error = models.TextField(blank=True)
    holders = models.JSONField(default=list, blank=True, help_text="Who could have taken a service account's token.")
    renewing = models.JSONField(default=list, blank=True, help_text="Service accounts that are being made again.")
    written = models.JSONField(default=dict, blank=True, help_text="What the last reconcile left in the cluster.")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["assignment", "name"], name="one_team_per_name")]

    def __str__(self) -> str:
        return self.key

    @property
    def owner(self) -> Owner:
        return Owner(self.kind, self.key)

    @cached_property
    def seats(self) -> list["TeamMember"]:
        """Its members, read once. To prefetch into this is much quicker than into `members`."""
        return list(self.members.select_related("tenant"))

    @property
    def display_name(self) -> str:
        return self.title or self.name

    @property
    def active(self) -> bool:
        """Whether it gives anyone access. If not, it is stopped and its volumes are kept."""
        return not self.deleted_at and self.assignment.active

    @property
    def deadline(self) -> datetime | None:
        return self.closes_at or self.assignment.closes_at

    def phase_at(self, now: datetime) -> Phase:
        return phase_at(now, self.assignment.opens_at, self.deadline)

    @property
    def phase(self) -> Phase:
        """By the clock. `opened_at` and `closed_at` say when the cluster followed."""
        return self.phase_at(timezone.now())

    @property
    def is_marking(self) -> bool:
        return self.marking_until is not None and timezone.now() < self.marking_until


class TeamMember(QuickLoading, models.Model):
    """It gives access only while its tenant is active and enrolled in the course."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="members")
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="+")
    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="team_memberships")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["assignment", "tenant"], name="one_team_per_assignment")]

    def __str__(self) -> str:
        return f"{self.tenant} in {self.team}"


class KeptPod(models.Model):
    """A pod as it was when the deadline stopped it, with its last logs."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="kept_pods")
    name = models.CharField(max_length=names.MAX_NAME)
    manifest = models.JSONField(default=dict)
    logs = models.JSONField(default=dict)
    kept_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["team", "name"], name="one_kept_pod_per_name")]

    def __str__(self) -> str:
        return f"{self.name} of {self.team}"
