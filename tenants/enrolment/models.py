import uuid
from datetime import datetime
from typing import NamedTuple

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.loading import QuickLoading
from workspaces.models import Workspace


class Role(models.TextChoices):
    MANAGER = "manager", _("Manager")
    USER = "user", _("Member")
    CANDIDATE = "candidate", _("Waiting for approval")


class ShownRole(models.TextChoices):
    """A role as people know it. The CRD has no assistant, so that is a `user` with `Membership.assistant`."""

    MANAGER = "manager", _("Manager")
    ASSISTANT = "assistant", _("Assistant")
    USER = "user", _("Member")
    CANDIDATE = "candidate", _("Waiting for approval")


STAFF_ROLES = (ShownRole.MANAGER, ShownRole.ASSISTANT)


class Profile(NamedTuple):
    """A person as a roster or a manager names them. Any part may be empty."""

    username: str = ""
    email: str = ""
    first_name: str = ""
    last_name: str = ""

    @property
    def full_name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    def __str__(self) -> str:
        handle = self.username or self.email
        return f"{self.full_name} ({handle})" if self.full_name else handle


class Membership(QuickLoading, models.Model):
    """One entry of a Tenant's `spec.workspaces`."""

    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="memberships")
    # `workspace_id` is the workspace's name, and there may be no such workspace. With `select_related`, `workspace` is
    # then None; the column itself is never null.
    workspace = models.ForeignKey(
        Workspace, models.DO_NOTHING, to_field="name", db_constraint=False, null=True, related_name="memberships"
    )
    role = models.CharField(max_length=16, choices=Role)
    assistant = models.BooleanField(default=False, db_default=False, help_text="Counts only beside the role `user`.")
    since = models.DateTimeField(default=timezone.now)

    # Adding a username must not look up its owner. Until that person signs in, managers see only what they typed.
    introduced = models.BooleanField(default=True)
    given_first_name = models.CharField(max_length=255, blank=True)
    given_last_name = models.CharField(max_length=255, blank=True)
    given_email = models.CharField(max_length=254, blank=True)
    welcome_from = models.CharField(max_length=255, blank=True, help_text="Who added them, until they are told.")

    # For a list that is synced again and again: the role that it gave, and whether it may remove them.
    synced_role = models.CharField(max_length=16, blank=True, default="", db_default="")
    synced_place = models.BooleanField(default=False, db_default=False)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["workspace"], condition=~models.Q(welcome_from=""), name="welcome_due"),
            models.Index(fields=["workspace", "role"], name="members_by_role"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["tenant", "workspace"], name="one_role_per_workspace"),
            models.CheckConstraint(condition=models.Q(workspace__isnull=False), name="membership_names_a_workspace"),
        ]

    def __str__(self) -> str:
        return f"{self.role} of {self.workspace_id}"

    @property
    def is_assistant(self) -> bool:
        return self.role == Role.USER and self.assistant

    @property
    def shown_role(self) -> ShownRole:
        return ShownRole.ASSISTANT if self.is_assistant else ShownRole(self.role)

    def profile(self, *, sees_all: bool = False) -> Profile:
        """What a manager, or with `sees_all` an admin, may know of this member."""
        tenant = self.tenant
        if self.introduced or sees_all:
            return Profile(tenant.username, tenant.email, tenant.first_name, tenant.last_name)
        return Profile(tenant.username, self.given_email, self.given_first_name, self.given_last_name)


class Invitation(models.Model):
    """A place kept for someone who has no tenant yet. Username and e-mail are in lower case; one may be empty."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="invitations")
    username = models.CharField(max_length=510, blank=True, db_index=True)
    email = models.CharField(max_length=254, blank=True, db_index=True)
    first_name = models.CharField(max_length=255, blank=True)
    last_name = models.CharField(max_length=255, blank=True)
    role = models.CharField(max_length=16, choices=ShownRole, default=Role.USER)
    invited_by = models.CharField(max_length=255)
    created_at = models.DateTimeField(default=timezone.now)

    lookup_due = models.DateTimeField(null=True, blank=True, db_index=True, help_text="When to ask Keycloak.")
    no_such_account = models.BooleanField(default=False, help_text="Keycloak was asked, and lacks this username.")
    needs_proof = models.BooleanField(
        default=False, db_default=False, help_text="Someone else may have chosen this username."
    )
    mail_due = models.BooleanField(default=False, db_index=True)

    # As on `Membership`, which takes them over.
    synced_role = models.CharField(max_length=16, blank=True, default="", db_default="")
    synced_place = models.BooleanField(default=False, db_default=False)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "username"], condition=~models.Q(username=""), name="one_invitation_per_username"
            ),
            models.UniqueConstraint(
                fields=["workspace", "email"], condition=models.Q(username=""), name="one_invitation_per_address"
            ),
            models.CheckConstraint(condition=~models.Q(username="", email=""), name="invitation_names_someone"),
        ]

    def __str__(self) -> str:
        return self.username or self.email

    @property
    def shown_role(self) -> ShownRole:
        return ShownRole(self.role)

    @property
    def since(self) -> datetime:
        return self.created_at

    def profile(self) -> Profile:
        return Profile(self.username, self.email, self.first_name, self.last_name)


class Block(models.Model):
    """Someone who was removed and may not come back until a manager lifts this."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="blocks")
    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="blocks")
    full_name = models.CharField(max_length=511, blank=True, help_text="As the managers knew it.")
    blocked_by = models.CharField(max_length=255)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["workspace", "tenant"], name="one_block_per_person")]

    def __str__(self) -> str:
        return f"{self.tenant} from {self.workspace}"


class JoinLink(models.Model):
    """Whoever has the secret may join as a member. It is kept readable so that a teacher can hand it out again."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="join_link")
    secret = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    created_by = models.CharField(max_length=255)
    uses = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"join link of {self.workspace}"

    @property
    def expired(self) -> bool:
        return self.expires_at <= timezone.now()

    @property
    def url(self) -> str:
        return settings.PORTAL_URL + reverse("join-link", args=[self.secret])


class RosterDraft(models.Model):
    """An import between upload and confirmation: the cells that can name a person, never the file."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    table = models.JSONField()
    columns = models.JSONField(null=True, blank=True, help_text="The teacher's choice; null to detect them.")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"roster for {self.workspace}"
