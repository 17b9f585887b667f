"""What Keycloak says of the accounts that we know, and how much of that can be believed.

When a directory fails, Keycloak calls its people disabled or gone, just as it does those whom the directory has locked
or removed. So such an answer counts only if it comes again, while the directory is seen to work before and after.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field

from core.keycloak.client import DirectoryFault, Keycloak, KeycloakFault, User, directory_in


@dataclass
class Findings:
    keycloak: Keycloak
    users: dict[str, User] = field(default_factory=dict)
    # The disabled and the gone: on the word of which directory, or "" on Keycloak's own.
    shut_out: dict[str, str] = field(default_factory=dict)
    faults: dict[str, DirectoryFault] = field(default_factory=dict)  # by directory

    def gather(self, subs: Set[str], locked: Set[str], renew_lease: Callable[[], None]) -> None:
        """Fill `users` and `shut_out`. Someone of whom nothing is certain ends up in neither.

        The `locked` have no access left to lose, and pile up over the years. They get no call of their own.
        """
        for known in (self.keycloak.directories() or {}).values():
            if known.enabled and known.id not in self.faults:
                with self._asking(known.id):
                    self.keycloak.require_directory(known.id)
                renew_lease()
        stored = {}
        for user in self.keycloak.users_by_id(sub for sub in subs | locked if not directory_in(sub)):
            stored[user.id] = user
            renew_lease()
        self.users |= {sub: stored[sub] for sub in locked & stored.keys()}
        people: dict[str, dict[str, User | None]] = defaultdict(dict)
        for sub in subs:
            found = stored.get(sub) or (None if directory_in(sub) else self.keycloak.user(sub))
            people[found.directory if found else directory_in(sub)][sub] = found
            renew_lease()
        for sub, found in people.pop("", {}).items():
            self._note(sub, found, "")
        for directory in people.keys() - self.faults.keys():
            with self._asking(directory):
                self._gather_from(directory, people[directory], renew_lease)

    def has_role(self, sub: str, role: str) -> bool | None:
        """Whether the account is enabled and holds the role, which may come from a directory's group. None on doubt."""

        def holds(user: User | None) -> bool:
            return user is not None and user.enabled and role in self.keycloak.roles_of(sub, inherited=True)

        user = None if directory_in(sub) else self.keycloak.user(sub)
        directory = user.directory if user else directory_in(sub)
        if not directory:
            return holds(user)
        if directory not in self.faults:
            with self._asking(directory):
                if holds(user := user or self.keycloak.user(sub)):
                    return True
                if user and user.enabled:
                    self._confirm(directory, lambda: holds(self.keycloak.user(sub)))
                elif not self._is_keycloaks_word(sub, user):
                    if self.keycloak.directories() is None:
                        return None  # `gather` can tell, once it has seen the directory's other people
                    self._confirm_shut_out(directory, sub)
                return False
        return None

    def _gather_from(self, directory: str, people: dict[str, User | None], renew_lease: Callable[[], None]) -> None:
        """The directory's word against anyone is noted last, so that one fault voids all of it."""
        self.keycloak.require_directory(directory)
        doubtful = {}
        for sub, stored in people.items():
            user = stored or self.keycloak.user(sub)
            if (user and user.enabled) or self._is_keycloaks_word(sub, user):
                self._note(sub, user, "")
            else:
                doubtful[sub] = user
            renew_lease()
        for sub in doubtful:
            self._confirm_shut_out(directory, sub)
            renew_lease()
        for sub, user in doubtful.items():
            self._note(sub, user, directory)

    def _is_keycloaks_word(self, sub: str, user: User | None) -> bool:
        """Whether the account is deleted or disabled in Keycloak's own database, which is what this filter reads."""
        if directory_in(sub):
            return False
        return not user or bool(self.keycloak.search(user.username, enabled="false"))

    def _confirm_shut_out(self, directory: str, sub: str) -> None:
        self._require_switched_on(directory)
        self._confirm(directory, lambda: self._is_enabled(sub))
        self._require_switched_on(directory)

    def _is_enabled(self, sub: str) -> bool:
        return bool((user := self.keycloak.user(sub)) and user.enabled)

    def _require_switched_on(self, directory: str) -> None:
        """Without `view-realm`, the only sign of that is someone from the directory whom Keycloak calls enabled."""
        if self.keycloak.directories() is not None:
            return
        other = next((user for user in self.users.values() if user.enabled and user.directory == directory), None)
        if not (other and self._is_enabled(other.id)):
            raise DirectoryFault(
                f"The directory `{directory}` has locked someone out, or is switched off. To tell which, the sync "
                "client needs the role view-realm: run `tenant-portal setup_realm`."
            )

    def _confirm(self, directory: str, ask_again: Callable[[], bool]) -> None:
        """Raise a `DirectoryFault` unless the directory works, and the answer is no once more."""
        self.keycloak.directories(fresh=True)  # it may have been switched off since the check began
        self.keycloak.require_directory(directory)
        if ask_again():
            raise self._unsteady(directory)
        self.keycloak.require_directory(directory)

    def _note(self, sub: str, user: User | None, directory: str) -> None:
        if user:
            self.users[sub] = user
        if not (user and user.enabled):
            self.shut_out[sub] = directory

    def _unsteady(self, directory: str) -> DirectoryFault:
        return DirectoryFault(
            f"Keycloak cannot read the directory `{self.keycloak.directory_name(directory)}` reliably."
        )

    @contextmanager
    def _asking(self, directory: str) -> Iterator[None]:
        """A directory's fault stays with that directory."""
        try:
            yield
        except DirectoryFault as fault:
            self.faults[directory] = fault
        except KeycloakFault as fault:
            if not fault.may_be_directorys:
                raise
            self.faults[directory] = self._unsteady(directory)
