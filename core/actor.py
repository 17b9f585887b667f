"""Who is acting, and through which entry point. Services decide from this alone, never from a request."""

from dataclasses import dataclass, replace

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.errors import Forbidden, NotFound


class Door(models.TextChoices):
    """The entry point. The audit trail and its API call this `door`."""

    PAGE = "page", gettext_lazy("Portal")
    API = "api", gettext_lazy("API")
    ADMIN = "admin", gettext_lazy("Administration")
    ROSTER = "roster", gettext_lazy("Roster import")
    COMMAND = "command", gettext_lazy("Command line")
    CLUSTER = "cluster", gettext_lazy("Cluster")
    KEYCLOAK = "keycloak", gettext_lazy("Keycloak")
    SYSTEM = "system", gettext_lazy("Automatic")


@dataclass(frozen=True)
class Actor:
    name: str
    door: Door
    sees_all: bool = False  # holds the admin role
    is_admin: bool = False  # holds it, and Keycloak has confirmed that lately enough to allow changes
    tenant_id: int | None = None
    bulk: bool = False  # this actor's changes wait behind people's own edits
    is_support: bool = False  # holds the support role, which opens only what asks for this flag
    support_confirmed: bool = False  # holds it, and Keycloak has confirmed that lately enough to allow a re-sync

    @property
    def only_supports(self) -> bool:
        return self.is_support and not self.sees_all

    def in_bulk(self) -> "Actor":
        return replace(self, bulk=True)

    def elevated(self) -> "Actor":
        """The same person with an admin's rights, for a service that has checked a narrower right of its own."""
        return replace(self, sees_all=True, is_admin=True)

    def refusal(self, message: str) -> Forbidden:
        if self.sees_all and not self.is_admin:
            return Forbidden(_("Admin rights are read-only until Keycloak confirms them again."))
        return Forbidden(message)

    def require_sees_all(self) -> None:
        if not self.sees_all:
            raise NotFound(_("Only admins see this."))

    def require_admin(self) -> None:
        if not self.is_admin:
            raise self.refusal(_("Only an admin can do this."))

    def require_resync(self) -> None:
        """The one change that the help desk may make."""
        if self.only_supports and not self.support_confirmed:
            raise Forbidden(_("You cannot re-sync until Keycloak confirms your support role again."))
        if not self.support_confirmed:
            self.require_admin()


SYSTEM = Actor("portal", Door.SYSTEM, bulk=True).elevated()
SHELL = Actor("operator", Door.COMMAND).elevated()
CLUSTER = Actor("kubectl", Door.CLUSTER).elevated()
KEYCLOAK = Actor("keycloak", Door.KEYCLOAK).elevated()
