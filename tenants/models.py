from django.conf import settings
from django.db import models
from django.utils import timezone

from core.sync.models import ManagedNamespace, Resource
from tenants.accounts.models import Account
from tenants.keys.models import SshKey

__all__ = ["Account", "SshKey", "Tenant"]


class Tenant(Resource):
    kind = "tenant"

    class Origin(models.TextChoices):
        """Where the Keycloak account comes from. We change, mail and delete only those that we created."""

        FOUND = "found"
        WANTED = "wanted"  # an admin made the tenant, so we may create it
        REQUESTED = "requested"  # we asked Keycloak to, and have not heard back
        CREATED = "created"

    username = models.CharField(max_length=255, help_text="Exactly as the cluster sees it, less the prefix.")
    username_key = models.CharField(max_length=510, unique=True, help_text="The username in lower case.")
    sub = models.CharField(max_length=255, unique=True, null=True, blank=True, help_text="The bound Keycloak account.")
    first_name = models.CharField(max_length=255, blank=True)
    last_name = models.CharField(max_length=255, blank=True)
    email = models.CharField(max_length=254, blank=True, db_index=True)
    verified_email = models.CharField(
        max_length=254, blank=True, db_index=True, help_text="The address that Keycloak says is really theirs, if any."
    )
    last_login = models.DateTimeField(null=True, blank=True)
    create_sandbox = models.BooleanField(default=False)
    quota = models.JSONField(null=True, blank=True, help_text="Replaces the sum of the workspaces, uncapped.")
    quota_expires_at = models.DateTimeField(null=True, blank=True)
    servers_held = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Instances that run outside the personal namespace, and count all the same."
    )
    extra_quota = models.JSONField(
        null=True, blank=True, editable=False, help_text="`spec.personalWorkspace`, which only the CR sets."
    )

    personal = models.OneToOneField(ManagedNamespace, models.PROTECT, related_name="+")
    sandbox = models.OneToOneField(ManagedNamespace, models.PROTECT, related_name="+")
    token_account = models.CharField(max_length=63, blank=True, help_text="The service account behind cluster tokens.")
    access_name = models.CharField(
        max_length=253,
        blank=True,
        default="",
        db_default="",
        editable=False,
        help_text="Of its ClusterRole, if unusual.",
    )

    active_at = models.DateTimeField(default=timezone.now, help_text="The last visit, for the keep-alive.")
    idle = models.BooleanField(default=False)
    suspended_at = models.DateTimeField(null=True, blank=True)
    suspended_for = models.CharField(max_length=255, blank=True)
    access_ended_at = models.DateTimeField(null=True, blank=True, help_text="Older sessions and tokens stay dead.")

    origin = models.CharField(max_length=16, choices=Origin, default=Origin.FOUND)
    in_keycloak = models.JSONField(null=True, blank=True, help_text="What we last made true there.")
    password_link_due = models.DateTimeField(null=True, blank=True)
    password_link_error = models.TextField(blank=True)

    class Meta:
        ordering = ["name"]

    @property
    def active(self) -> bool:
        return not self.deleted_at and not self.suspended_at

    @property
    def namespaces(self) -> list[ManagedNamespace]:
        return [self.personal, self.sandbox]

    def is_away(self) -> bool:
        """Whether the keep-alive has run out. `housekeeping.mark_idle` asks the same of everyone."""
        last_seen = max(self.active_at, self.last_login or self.active_at)
        return 0 < settings.PORTAL_KEEP_ALIVE_SECONDS < (timezone.now() - last_seen).total_seconds()

    @property
    def display_name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip() or self.username

    @property
    def keycloak_owns_profile(self) -> bool:
        """Once bound, names and e-mail are Keycloak's; only an account we created follows us until it is first used."""
        is_ours = self.origin == self.Origin.CREATED and not self.last_login
        return bool(self.sub and settings.PORTAL_KEYCLOAK_URL and not is_ours)
