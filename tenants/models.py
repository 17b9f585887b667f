from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

from core import languages, support
from core.actor import Actor, Door
from core.loading import QuickLoading
from core.prepared import Argument, first, prepared
from core.sync.models import ManagedNamespace, Resource
from tenants.gpu_week import GpuWeek

HELP_DESK = "help desk"  # in place of a share's workspace. No workspace can have this name


@dataclass(frozen=True)
class StaffShare:
    """A tenant lets the help desk or one workspace's staff into their namespace. See `tenants.workloads.sharing`."""

    workspace: str
    until: datetime
    may_write: bool
    account: str  # the service account through which they look
    may_download: bool = False  # volumes, without the right to write

    @property
    def with_help_desk(self) -> bool:
        return self.workspace == HELP_DESK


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
    gpu_week = models.JSONField(
        null=True, blank=True, editable=False, help_text="Their GPU hours, if a workspace limits them: a `GpuWeek`."
    )
    extra_quota = models.JSONField(
        null=True, blank=True, editable=False, help_text="`spec.personalWorkspace`, which only the CR sets."
    )

    personal = models.OneToOneField(ManagedNamespace, models.PROTECT, related_name="+")
    sandbox = models.OneToOneField(ManagedNamespace, models.PROTECT, related_name="+")
    token_account = models.CharField(max_length=63, blank=True, help_text="The service account behind cluster tokens.")
    shares = models.JSONField(
        default=dict, db_default={}, blank=True, editable=False, help_text="Whose staff may look, by workspace."
    )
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
    lapses_at = models.DateTimeField(null=True, blank=True, help_text="The lapse that its person was told of.")
    lapsed_at = models.DateTimeField(null=True, blank=True, help_text="Keys and tokens rest until the next sign-in.")

    # An exclusive exam: the one that is open, and the start of one that is near. See `tenants.exams`.
    exam_namespace = models.CharField(max_length=63, blank=True, default="", db_default="", editable=False)
    exam_until = models.DateTimeField(null=True, blank=True, editable=False, db_index=True)
    next_exam_at = models.DateTimeField(null=True, blank=True, editable=False, db_index=True)

    origin = models.CharField(max_length=16, choices=Origin, default=Origin.FOUND)
    needs_proof = models.BooleanField(
        default=False, db_default=False, help_text="While unbound: someone else may have chosen this username."
    )
    vouched_for = models.BooleanField(
        default=False, db_default=False, help_text="While unbound: an admin says that the username's account is theirs."
    )
    in_keycloak = models.JSONField(null=True, blank=True, help_text="What we last made true there.")
    password_link_due = models.DateTimeField(null=True, blank=True)
    password_link_error = models.TextField(blank=True)

    class Meta:
        ordering = ["name"]
        indexes = [models.Index(fields=["deleted_at"], name="tenant_deleted_at")]  # so that a count reads no rows

    @property
    def active(self) -> bool:
        return not self.deleted_at and not self.suspended_at

    @property
    def in_exam(self) -> bool:
        """Whether all but the namespaces of their open exams is closed to them."""
        return self.exam_until is not None and timezone.now() < self.exam_until

    @property
    def gpu_hours(self) -> GpuWeek | None:
        return GpuWeek.of(self.gpu_week, timezone.now())

    @property
    def current_shares(self) -> list[StaffShare]:
        stored = (
            StaffShare(workspace, datetime.fromisoformat(one["until"]), one["mayWrite"], one["account"], "files" in one)
            for workspace, one in sorted(self.shares.items())
        )
        return [share for share in stored if share.until > timezone.now()]

    @property
    def namespaces(self) -> list[ManagedNamespace]:
        return [self.personal, self.sandbox]

    def is_away(self) -> bool:
        """Whether the keep-alive has run out. `tasks.mark_idle` asks the same of everyone."""
        last_seen = max(self.active_at, self.last_login or self.active_at)
        return 0 < settings.PORTAL_KEEP_ALIVE_SECONDS < (timezone.now() - last_seen).total_seconds()

    @property
    def display_name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip() or self.username

    @property
    def reference(self) -> str:
        return support.reference(support.TENANT, self.pk)

    @property
    def keycloak_owns_profile(self) -> bool:
        """Once bound, names and e-mail are Keycloak's; only an account we created follows us until it is first used."""
        is_ours = self.origin == self.Origin.CREATED and not self.last_login
        return bool(self.sub and settings.PORTAL_KEYCLOAK_URL and not is_ours)


@prepared
def bound_to(sub: Argument) -> models.QuerySet[Tenant]:
    return Tenant.objects.filter(sub=sub).order_by()


@prepared
def with_username(key: Argument) -> models.QuerySet[Tenant]:
    """`key` is in lower case."""
    return Tenant.objects.filter(username_key=key).order_by()


ADMIN_TRUST = timedelta(minutes=5)
LOCAL = "local:"  # the `sub` prefix of accounts made on the command line, which Keycloak does not know


class Account(QuickLoading, AbstractBaseUser):
    """Someone who has signed in or holds a token. An admin or a script may have an account and no tenant."""

    sub = models.CharField(max_length=255, unique=True)
    username = models.CharField(max_length=255)
    enabled = models.BooleanField(default=True, help_text="False once Keycloak says that it is disabled or gone.")
    is_admin = models.BooleanField(default=False)
    is_support = models.BooleanField(default=False, db_default=False)
    confirmed_at = models.DateTimeField(default=timezone.now, help_text="When Keycloak last confirmed the admin role.")
    access_ended_at = models.DateTimeField(null=True, blank=True)

    # Their own choice, and what Keycloak and their browser said at the last sign-in. See `portal.languages`.
    language = models.CharField(max_length=35, blank=True, default="", db_default="", editable=False)
    keycloak_locale = models.CharField(max_length=35, blank=True, default="", db_default="", editable=False)
    browser_language = models.CharField(max_length=35, blank=True, default="", db_default="", editable=False)

    objects = BaseUserManager()

    USERNAME_FIELD = "sub"

    def __str__(self) -> str:
        return self.username

    @cached_property
    def tenant(self) -> Tenant | None:
        return first(bound_to(self.sub))

    @property
    def display_name(self) -> str:
        return self.tenant.display_name if self.tenant else self.username

    @property
    def own_language(self) -> str:
        """Empty if that is left to the browser."""
        return languages.offered(self.language, self.keycloak_locale)

    @property
    def is_active(self) -> bool:  # type: ignore[override]
        return self.enabled and (self.tenant is None or self.tenant.active)

    @property
    def valid_from(self) -> datetime | None:
        """Sessions and tokens from before this moment are dead for good."""
        moments = (self.access_ended_at, self.tenant.access_ended_at if self.tenant else None)
        return max(filter(None, moments), default=None)

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        return salted_hmac("tenants.Account", f"{self.sub} {self.valid_from}", secret, algorithm="sha256").hexdigest()

    def actor(self, door: Door) -> Actor:
        checked = settings.PORTAL_KEYCLOAK_URL and not self.sub.startswith(LOCAL)
        confirmed = not checked or timezone.now() - self.confirmed_at < ADMIN_TRUST
        return Actor(
            self.username,
            door,
            sees_all=self.is_admin,
            is_admin=self.is_admin and confirmed,
            tenant_id=self.tenant.pk if self.tenant else None,
            is_support=self.is_support,
            support_confirmed=self.is_support and confirmed,
        )

    # The Django admin knows one permission: being an admin. Each screen says what of it the help desk gets.

    @property
    def is_staff(self) -> bool:
        return self.is_admin and self.is_active

    def has_perm(self, perm: str, obj: object = None) -> bool:
        return self.is_staff

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_staff


@prepared
def account_with(pk: Argument) -> models.QuerySet[Account]:
    return Account.objects.filter(pk=pk)


class AccountCheck(models.Model):
    """The right to run the account check: one row, which one worker holds at a time."""

    free_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return "account check"


class SshKey(QuickLoading, models.Model):
    """One entry of `spec.publicKeys`. An entry with a problem came from the cluster; it is kept but never served."""

    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="keys")
    line = models.TextField(help_text="Exactly as it stands in the Tenant.")
    name = models.CharField(max_length=200, blank=True)
    type = models.CharField(max_length=64, blank=True)
    blob = models.TextField(blank=True)
    fingerprint = models.CharField(max_length=64, blank=True, db_index=True)
    problem = models.TextField(blank=True)
    added_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        verbose_name = "SSH key"
        constraints = [
            models.UniqueConstraint(fields=["fingerprint"], condition=models.Q(problem=""), name="one_owner_per_key")
        ]

    def __str__(self) -> str:
        return self.fingerprint or "unreadable key"
