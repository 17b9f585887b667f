from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from django.apps import apps
from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

from core.actor import Actor, Door

if TYPE_CHECKING:
    from tenants.models import Tenant

ADMIN_TRUST = timedelta(minutes=5)
LOCAL = "local:"  # the `sub` prefix of accounts made on the command line, which Keycloak does not know


class Account(AbstractBaseUser):
    """Someone who has signed in or holds a token. An admin or a script may have an account and no tenant."""

    sub = models.CharField(max_length=255, unique=True)
    username = models.CharField(max_length=255)
    enabled = models.BooleanField(default=True, help_text="False once Keycloak says that it is disabled or gone.")
    is_admin = models.BooleanField(default=False)
    confirmed_at = models.DateTimeField(default=timezone.now, help_text="When Keycloak last confirmed the admin role.")
    access_ended_at = models.DateTimeField(null=True, blank=True)

    objects = BaseUserManager()

    USERNAME_FIELD = "sub"

    def __str__(self) -> str:
        return self.username

    @cached_property
    def tenant(self) -> "Tenant | None":
        return next(iter(apps.get_model("tenants", "Tenant").objects.filter(sub=self.sub).order_by()), None)

    @property
    def display_name(self) -> str:
        return self.tenant.display_name if self.tenant else self.username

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
        )

    # The Django admin knows one permission: being an admin.

    @property
    def is_staff(self) -> bool:
        return self.is_admin and self.is_active

    def has_perm(self, perm: str, obj: object = None) -> bool:
        return self.is_staff

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_staff
