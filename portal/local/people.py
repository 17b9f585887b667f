"""The demo accounts. The realm and the database both take them from here, so they agree on each `sub`."""

from dataclasses import dataclass
from uuid import NAMESPACE_URL, uuid5

from django.conf import settings


@dataclass(frozen=True)
class DemoPerson:
    username: str
    password: str
    first_name: str
    last_name: str
    email: str
    is_admin: bool = False
    is_support: bool = False

    @property
    def sub(self) -> str:
        return self.sub_in(settings.PORTAL_KEYCLOAK_REALM)

    def sub_in(self, realm: str) -> str:
        """Keycloak wants an id to be unique across all its realms."""
        return str(uuid5(NAMESPACE_URL, f"tenant-portal:{realm}:{self.username}"))


DEMO_PEOPLE = tuple(
    DemoPerson(name, name, "Demo", name.title(), f"{name}@example.org", name == "admin", name == "support")
    for name in ("student", "teacher", "admin", "support")
)
