"""What Keycloak says of one account, while a person waits."""

from dataclasses import dataclass
from urllib.parse import quote

from core.keycloak.client import Keycloak, User


@dataclass(frozen=True)
class KeycloakAccountState:
    user: User
    required_actions: list[str]
    locked: bool | None  # after wrong passwords. None if we may not know
    failures: int | None


class QuickKeycloak(Keycloak):
    timeout = 2  # a request is tried twice
    pauses = False  # sign-ins in this process have more patience

    def account_state(self, sub: str, username: str, email: str) -> KeycloakAccountState | None:
        """Of the account with this id, or else of the one that has the username, or else the address."""
        user = (self.user(sub) if sub else None) or (self.user_named(username) if username else None)
        if not user and email and not sub:
            user = next(map(User.of, self.read("users", email=email, exact="true", max=1)), None)
        if not user:
            return None
        if user.directory and not user.enabled:
            self.require_directory(user.directory)  # or its outage would pass for a disabled account
        key = quote(user.id, safe="")
        answer = self._call("get", f"attack-detection/brute-force/users/{key}", allow=403)
        attacks = answer.json() if answer.ok else {}
        actions = self.read(f"users/{key}").get("requiredActions", [])
        return KeycloakAccountState(user, actions, attacks.get("disabled"), attacks.get("numFailures"))
