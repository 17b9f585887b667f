from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from teaching.assignments.models import Assignment
from workspaces.models import Workspace

MAX_URL = 1000


class UsernameClaim(models.TextChoices):
    """What a platform says of a person that is their username in Keycloak."""

    AUTOMATIC = "automatic", _("Moodle’s username if it is sent, or else the student number")
    EXT_USERNAME = "ext_user_username", _("Moodle’s username (ext_user_username)")
    SOURCED_ID = "lis_person_sourcedid", _("The student number or SIS ID (lis_person_sourcedid)")
    CANVAS_LOGIN = "canvas_user_login_id", _("The Canvas login (canvas_user_login_id)")
    EMAIL = "email", _("The e-mail address")
    USER_ID = "user_id", _("The platform’s own ID of the person (user_id)")


class Platform(models.Model):
    """A learning platform at which the portal is registered as a tool."""

    kind = "platform"

    name = models.CharField(max_length=63, unique=True)
    issuer = models.CharField(max_length=255)
    client_id = models.CharField(max_length=255)
    auth_url = models.CharField(max_length=MAX_URL)
    token_url = models.CharField(max_length=MAX_URL)
    key_set_url = models.CharField(max_length=MAX_URL)
    deployment_ids = models.JSONField(default=list, blank=True, help_text="Empty accepts every one.")
    hosts = models.JSONField(default=list, blank=True, help_text="Called besides those of its addresses.")
    username_claim = models.CharField(max_length=32, choices=UsernameClaim, default=UsernameClaim.AUTOMATIC)
    paused_until = models.DateTimeField(null=True, blank=True, help_text="It has asked for no calls till then.")
    leased_until = models.DateTimeField(default=timezone.now, help_text="One worker at a time syncs its courses.")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["issuer", "client_id"], name="one_platform_per_client")]

    def __str__(self) -> str:
        return self.name


class ToolKey(models.Model):
    """What the portal signs its requests to platforms with. The newest is in use."""

    public_pem = models.TextField()
    secret = models.TextField(blank=True, help_text="The private half, encrypted. A retired key has none.")
    created_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"tool key {self.pk}"


class RegistrationLink(models.Model):
    """Lets one platform register itself."""

    digest = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=63, unique=True)
    hosts = models.JSONField()
    username_claim = models.CharField(max_length=32, choices=UsernameClaim)
    created_by = models.CharField(max_length=255)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"registration link for {self.name}"


class SpentNonce(models.Model):
    """Of a launch that was accepted, and so cannot be sent again."""

    value = models.CharField(max_length=64, unique=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return "spent nonce"


class CourseLink(models.Model):
    """A workspace and the platform's course that it follows. It names nobody: see `Membership.synced_role`."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="+")
    platform = models.ForeignKey(Platform, models.CASCADE, related_name="links")
    memberships_url = models.CharField(max_length=MAX_URL)
    groups_url = models.CharField(max_length=MAX_URL, blank=True)
    group_sets_url = models.CharField(max_length=MAX_URL, blank=True)
    deployment_id = models.CharField(max_length=255, blank=True)
    context_id = models.CharField(max_length=255, blank=True)
    title = models.CharField(max_length=255, blank=True)
    instructors_manage = models.BooleanField(default=False)
    notify = models.BooleanField(default=True)
    linked_by = models.CharField(max_length=255)

    # Written by syncs.
    due_at = models.DateTimeField(null=True, blank=True, db_index=True, help_text="Null until the first is confirmed.")
    last_sync_at = models.DateTimeField(null=True, blank=True, help_text="When the last list that was used was read.")
    error = models.TextField(blank=True)
    changes = models.JSONField(default=dict, blank=True, help_text="Of the last sync that changed anything.")
    changed_at = models.DateTimeField(null=True, blank=True)
    gaps = models.JSONField(default=dict, blank=True, help_text="How many people lack a name, an address and so on.")
    held_removals = models.PositiveIntegerField(default=0)
    held_since = models.DateTimeField(null=True, blank=True)
    group_sets = models.JSONField(default=dict, blank=True, help_text="Their names by ID.")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["platform", "memberships_url"], name="one_link_per_course")]

    def __str__(self) -> str:
        return f"link of {self.workspace}"


class GroupFeed(models.Model):
    """An assignment whose teams follow the course's groups."""

    link = models.ForeignKey(CourseLink, models.CASCADE, related_name="feeds")
    assignment = models.OneToOneField(Assignment, models.CASCADE, related_name="+")
    set_id = models.CharField(max_length=255, blank=True, help_text="Empty for every group.")
    digest = models.CharField(max_length=64, blank=True, help_text="Of the groups as they were last passed on.")

    def __str__(self) -> str:
        return f"groups for {self.assignment}"
