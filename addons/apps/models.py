"""No table here has a constraint on the portal's own, so a purge goes on while the add-on is switched off."""

from datetime import timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core import names
from core.sync.models import ManagedNamespace, Queued
from tenants.models import Tenant
from workspaces.models import Workspace

IDLE_MINUTES = 120
WARNING = timedelta(minutes=15)  # before a stop that the clock brings


class App(models.Model):
    """A teacher's template. Each start makes ordinary objects from it, in the student's namespace."""

    kind = "app"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="apps", db_constraint=False)
    name = models.CharField(max_length=names.MAX_LABEL)
    title = models.CharField(max_length=100)
    image = models.CharField(max_length=500)
    port = models.PositiveIntegerField(null=True, blank=True, help_text="Without one it opens in a terminal.")
    command = models.JSONField(default=list, blank=True)
    run_as_user = models.PositiveIntegerField(null=True, blank=True)
    cpu = models.CharField(max_length=60)
    memory = models.CharField(max_length=60)
    other_resources = models.JSONField(default=dict, blank=True)
    home = models.JSONField(null=True, blank=True, help_text="The `path` and `size` of the folder that is kept.")
    idle_minutes = models.PositiveIntegerField(default=IDLE_MINUTES)
    max_minutes = models.PositiveIntegerField(null=True, blank=True)
    kubectl = models.BooleanField(default=False, help_text="It gets its starter's rights in its namespace.")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_app_of_a_name")]

    def __str__(self) -> str:
        return f"{self.workspace.name}/{self.name}"

    @property
    def object_name(self) -> str:
        """Of its Deployment, Service and claim. An app that is added again finds the home folders of its name.

        A kubectl shell never gets another app's home folder, where a teacher's image could have left a start-up script.
        """
        return names.hashed(f"app-{self.name}", f"{self}/{self.kubectl}", 40)


class AppEnding(models.TextChoices):
    STOPPED = "stopped", _("It was stopped.")
    TEACHER = "teacher", _("A teacher or an administrator stopped it.")
    IDLE = "idle", _("It was stopped because nobody was using it.")
    EXPIRED = "expired", _("It was stopped because its time was up.")
    REVOKED = "revoked", _("It was stopped because its course or its space was closed to whoever started it.")
    ACCESS_CHANGED = "accessChanged", _("It was stopped because someone’s access to its space ended.")
    DELETED = "deleted", _("It was stopped because its course no longer offers it.")
    GPU_HOURS = "gpuHours", _("It was stopped because the week’s GPU hours were used up.")
    FAILED = "failed", _("It could not be started.")


class StartStep(models.IntegerChoices):
    PREPARING = 0, _("Preparing your space")
    PLACING = 1, _("Finding a computer with room")
    FETCHING = 2, _("Fetching the program")
    LAUNCHING = 3, _("Starting the program")
    READY = 4, _("Ready")


class AppInstance(Queued):
    """One app in one namespace, running or not. It outlasts its app, because its home folder does."""

    kind = "app-instance"

    app = models.ForeignKey(App, models.SET_NULL, null=True, related_name="instances")
    namespace = models.ForeignKey(ManagedNamespace, models.CASCADE, related_name="+", db_constraint=False)
    name = models.CharField(max_length=names.MAX_LABEL, help_text="Of its objects.")

    # As they were at the last start, so that a teacher's edit stops nobody without warning.
    tenant = models.ForeignKey(Tenant, models.SET_NULL, null=True, related_name="app_instances", db_constraint=False)
    course = models.CharField(max_length=names.MAX_NAME)
    title = models.CharField(max_length=100)
    port = models.PositiveIntegerField(null=True, blank=True)
    idle_minutes = models.PositiveIntegerField(default=IDLE_MINUTES)
    expires_at = models.DateTimeField(null=True, blank=True)
    account = models.CharField(max_length=names.MAX_LABEL, blank=True, help_text="A kubectl shell's service account.")

    started_at = models.DateTimeField(default=timezone.now)
    stopped_at = models.DateTimeField(null=True, blank=True)
    ending = models.CharField(max_length=16, choices=AppEnding, blank=True)
    active_at = models.DateTimeField(default=timezone.now)
    idle_stop_at = models.DateTimeField(null=True, blank=True, help_text="The time that its page warns of.")

    # Written by reconciles.
    applied = models.BooleanField(default=False, help_text="The cluster knows of the last start or stop.")
    step = models.PositiveSmallIntegerField(choices=StartStep, default=StartStep.PREPARING)
    reason = models.TextField(blank=True, help_text="Why it is stuck, or could not be started.")
    pod = models.CharField(max_length=names.MAX_NAME, blank=True)
    has_home = models.BooleanField(default=False)
    home_size = models.PositiveBigIntegerField(default=0, db_default=0, help_text="What its claim asks for, in bytes.")
    grants = models.JSONField(default=list, blank=True, help_text="Digests of who could reach `account`'s token.")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["namespace", "name"], name="one_instance_in_a_namespace")]

    def __str__(self) -> str:
        return f"{self.namespace.name}/{self.name}"

    @property
    def is_personal(self) -> bool:
        return self.namespace.owner_kind == Tenant.kind

    @property
    def state(self) -> str:
        if self.stopped_at:
            return "stopped"
        return "ready" if self.step == StartStep.READY else "stuck" if self.reason else "starting"

    @property
    def expires_soon(self) -> bool:
        return not self.stopped_at and self.expires_at is not None and self.expires_at - WARNING < timezone.now()
