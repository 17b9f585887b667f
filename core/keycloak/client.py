"""The few admin calls we make, by default as the portal's own service account. Every failure is a `KeycloakFault`."""

import copy
import functools
import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from urllib.parse import quote
from uuid import uuid4

import jwt
import requests
from django.conf import settings
from keycloak import ConnectionManager, KeycloakOpenIDConnection
from keycloak.exceptions import KeycloakError
from urllib3 import Retry

from core.errors import Fault
from core.pause import Pause

TIMEOUT_SECONDS = 10
HOLDERS_TIMEOUT_SECONDS = 120  # all of a role's users come in one answer
PAUSE_SECONDS = 20
PAGE_SIZE = 500
IDS_AT_ONCE = 25  # Keycloak may ask a slow directory about each in turn, and all must fit in one time-out
NEEDED_ROLES = {"manage-users", "manage-clients"}  # of realm-management
VIEW_ROLES = ("view-realm", "view-identity-providers")  # version 0.1 did not ask for these, so they may be missing
NOT_IMPORTED = "f:"  # the id of a user who is only in a directory is `f:<the directory's id>:<username>`

_SILENT, _BUSY = "Keycloak does not answer.", "Keycloak is busy, and has asked for a pause."
_pause = Pause()
_connecting = threading.Lock()


class KeycloakFault(Fault):
    def __init__(self, message: str, status: int = 0, retry_after: float = 0) -> None:
        super().__init__(message, lasting=status in (400, 401, 403, 404, 409), retry_after=retry_after)
        self.status = status

    @property
    def may_be_directorys(self) -> bool:
        """Whether this is how Keycloak passes on a directory's error."""
        return self.status in (400, 500)


class DirectoryFault(KeycloakFault):
    """Keycloak answers, but what it says of a directory's people cannot be relied on."""


@dataclass(frozen=True)
class User:
    id: str
    username: str
    email: str
    first_name: str
    last_name: str
    enabled: bool
    email_verified: bool
    directory: str = ""  # the id of the user federation provider that holds the account, if any

    @classmethod
    def of(cls, found: dict[str, Any]) -> "User":
        email, first_name, last_name = (found.get(key) or "" for key in ("email", "firstName", "lastName"))
        flags = (bool(found.get("enabled")), bool(found.get("emailVerified")))
        directory = found.get("federationLink") or directory_in(found["id"])
        return cls(found["id"], found["username"], email, first_name, last_name, *flags, directory)


def directory_in(user_id: str) -> str:
    return user_id.split(":")[1] if user_id.startswith(NOT_IMPORTED) else ""


@dataclass(frozen=True)
class Directory:
    """A user federation provider, such as LDAP."""

    id: str
    name: str
    config: dict[str, list[str]] = field(repr=False)

    def option(self, name: str, default: str = "") -> str:
        return next(iter(self.config.get(name, ())), default)

    @property
    def enabled(self) -> bool:
        return self.option("enabled") != "false"


@dataclass(frozen=True)
class Login:
    realm: str
    name: str
    secret: str = field(repr=False)
    is_client: bool = False  # a service account, for realms where admins need a second factor

    @property
    def form(self) -> dict[str, str]:
        if self.is_client:
            return {"grant_type": "client_credentials", "client_id": self.name, "client_secret": self.secret}
        return {"grant_type": "password", "client_id": "admin-cli", "username": self.name, "password": self.secret}


def is_configured() -> bool:
    return bool(settings.PORTAL_KEYCLOAK_URL)


def admin_url() -> str:
    """The token comes from here too: a Keycloak without a fixed host name takes one only where it gave it out."""
    return settings.PORTAL_KEYCLOAK_ADMIN_URL or settings.PORTAL_KEYCLOAK_URL


@functools.cache
def _connection(url: str, login: Login, timeout: int, pid: int) -> KeycloakOpenIDConnection:
    # One more try mends a connection that was closed while idle. By default it would also sleep through any
    # `Retry-After`, holding a worker for as long as the server likes.
    retry = Retry(1, respect_retry_after_header=False)
    verify = settings.PORTAL_KEYCLOAK_CA_FILE or True
    transport: dict[str, Any] = {"verify": verify, "timeout": timeout, "max_retries": retry}
    account: dict[str, Any] = {name.replace("_secret", "_secret_key"): text for name, text in login.form.items()}
    connection = KeycloakOpenIDConnection(
        f"{url}/", realm_name=login.realm, pool_maxsize=settings.PORTAL_SYNC_THREADS + 10, **account, **transport
    )
    connection.keycloak_openid.connection = for_tokens = ConnectionManager(f"{url}/", **transport)
    for_tokens._s.max_redirects = 0  # the secret goes to this address or nowhere
    return connection


class Keycloak:
    """Goes through python-keycloak's connection (tokens, renewal) but sends exact requests of its own."""

    timeout = TIMEOUT_SECONDS
    pauses = True  # whether a time-out stops this process's calls for a while

    def __init__(self, before_write: Callable[[], None] = lambda: None, login: Login | None = None) -> None:
        own = (settings.PORTAL_KEYCLOAK_SYNC_CLIENT_ID, settings.PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET)
        self.before_write, self.login = before_write, login or Login(settings.PORTAL_KEYCLOAK_REALM, *own, True)
        self._lock = threading.RLock()  # the threads of a batch share this client, and look each thing up once
        self._roles: dict[str, dict[str, Any]] = {}
        self._bare: set[str] = set()  # users that it has just made, and has given no role yet
        self._components: requests.Response | None = None

    def user(self, user_id: str) -> User | None:
        response = self._call("get", f"users/{quote(user_id, safe='')}", allow=404)
        # Only Keycloak's own word counts as "gone": a missing realm or a proxy answers 404 too.
        if response.status_code == 404 and "User not found" not in response.text:
            raise _fault(response)
        return User.of(response.json()) if response.ok else None

    def signed_out_at(self, user_id: str) -> int | None:
        """When an admin last signed the user out, in Unix time, or 0. None for one who is disabled or not found."""
        found = self._call("get", f"users/{quote(user_id, safe='')}", allow=404)
        return found.json().get("notBefore", 0) if found.ok and found.json().get("enabled") else None

    def user_named(self, username: str) -> User | None:
        """While a directory is down, Keycloak hides its people or calls them disabled. That is a fault here."""
        user = self.search(username)
        if not user:
            for directory in (self.directories() or {}).values():
                if directory.enabled:
                    self.require_directory(directory.id)
        elif user.directory and not user.enabled:
            self.require_directory(user.directory)
        return user

    def search(self, username: str, **query: str) -> User | None:
        found = self.read("users", username=username, exact="true", **query)
        return next((User.of(user) for user in found if user["username"].lower() == username.lower()), None)

    def users_by_id(self, user_ids: Iterable[str]) -> Iterator[User]:
        """Many in a call. An absence proves nothing: an older Keycloak takes all the ids for one."""
        rest = iter(user_ids)
        while some := list(islice(rest, IDS_AT_ONCE)):
            query = {"search": f"id:{' '.join(some)}", "briefRepresentation": "true"}
            yield from map(User.of, self.read("users", **query))

    def users(self) -> Iterator[User]:
        """The whole realm. This makes Keycloak read and import all of its directories, so the portal never asks."""
        return map(User.of, self.pages("users", briefRepresentation="true"))

    def directories(self, *, fresh: bool = False) -> dict[str, Directory] | None:
        """By id. None if we lack the role `view-realm`."""
        with self._lock:
            if fresh or self._components is None:
                kind = "org.keycloak.storage.UserStorageProvider"
                self._components = self._call("get", "components", allow=403, type=kind)
            found = self._components
        if not found.ok:
            return None
        return {one["id"]: Directory(one["id"], one["name"], one["config"]) for one in found.json()}

    def directory_name(self, directory_id: str) -> str:
        directory = (self.directories() or {}).get(directory_id)
        return directory.name if directory else directory_id

    def require_directory(self, directory_id: str) -> None:
        """Raise a `DirectoryFault` if the directory is down, or is known to be switched off.

        Searches hide a directory's errors, and Keycloak's connection test needs `manage-realm`. A look-up by a
        directory's own kind of id does neither. It must name nobody: Keycloak would import, and enable, whom it found.
        """
        directory, name = (self.directories() or {}).get(directory_id), self.directory_name(directory_id)
        if directory and not directory.enabled:
            raise DirectoryFault(f"The directory `{name}` is switched off in Keycloak.")
        try:
            self.user(f"{NOT_IMPORTED}{directory_id}:tenant-portal-probe-{uuid4().hex}")
        except KeycloakFault as fault:
            if not fault.may_be_directorys:
                raise
            raise DirectoryFault(f"The directory `{name}` does not answer Keycloak.") from fault

    def create_user(self, username: str, profile: dict[str, str]) -> str:
        response = self._call("post", "users", {"username": username, "enabled": True, **profile})
        user_id = response.headers["Location"].rpartition("/")[2]
        self._bare.add(user_id)
        return user_id

    def update_user(self, user_id: str, changes: dict[str, Any]) -> None:
        path = f"users/{quote(user_id, safe='')}"  # a PUT replaces the whole user, so start from what is there
        # Without `enabled` it stays as it is. What we read may be a directory's outage.
        self._call("put", path, self._call("get", path).json() | {"enabled": None} | changes)

    def delete_user(self, user_id: str) -> None:
        self._call("delete", f"users/{quote(user_id, safe='')}", allow=404)

    def send_password_link(self, user_id: str) -> None:
        path = f"users/{quote(user_id, safe='')}/execute-actions-email"
        self._call("put", path, ["UPDATE_PASSWORD", "VERIFY_EMAIL"], lifespan=30 * 24 * 3600)

    def role_names(self) -> set[str]:
        return {role["name"] for role in self.pages(f"clients/{self._client}/roles")}

    def ensure_role(self, name: str, description: str | None = None) -> dict[str, Any]:
        """The role, made if need be. Its description is left alone unless one is given."""
        found = self._call("get", self._role_path(name), allow=404)
        if not found.ok:
            self._call("post", f"clients/{self._client}/roles", {"name": name, "description": description}, allow=409)
            found = self._call("get", self._role_path(name))
        role = found.json()
        if description is not None and role.get("description", "") != description:
            self._call("put", self._role_path(name), role | {"description": description})
        return role

    def role(self, name: str) -> dict[str, Any]:
        with self._lock:
            if name not in self._roles:
                self._roles[name] = self.ensure_role(name)
            return self._roles[name]

    def delete_role(self, name: str) -> None:
        if self._call("get", self._role_path(name), allow=404).ok:
            self._call("delete", self._role_path(name), allow=404)

    def holders(self, role: str) -> set[str]:
        """The ids of the users who hold a role directly.

        In one request: to find where a page starts, Keycloak loads all the users of the pages before it.
        """
        path, patient = f"{self._role_path(role)}/users", copy.copy(self)
        patient.timeout = HOLDERS_TIMEOUT_SECONDS
        return {user["id"] for user in patient.read(path, max=-1, briefRepresentation="true")}

    def roles_of(self, user_id: str, *, inherited: bool = False) -> dict[str, dict[str, Any]]:
        if user_id in self._bare and not inherited:
            return {}
        path = self._mappings_path(user_id) + ("/composite" if inherited else "")
        return {role["name"]: role for role in self._call("get", path).json()}

    def grant(self, user_id: str, roles: Iterable[dict[str, Any]]) -> None:
        if listed := list(roles):
            self._bare.discard(user_id)
            self._call("post", self._mappings_path(user_id), listed)

    def revoke(self, user_id: str, roles: Iterable[dict[str, Any]]) -> None:
        if listed := list(roles):  # a DELETE without roles would remove them all
            self._call("delete", self._mappings_path(user_id), listed)

    def own_roles(self) -> set[str]:
        """The realm-management roles in our own token."""
        return set(self.own_claims().get("resource_access", {}).get("realm-management", {}).get("roles", []))

    def own_claims(self) -> dict[str, Any]:
        self._call("get", "users/count", allow=403)
        token = (self._session().token or {})["access_token"]
        return jwt.decode(token, options={"verify_signature": False})

    def read(self, path: str, **query: Any) -> Any:
        return self._call("get", path, **query).json()

    def pages(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """Only an empty page is the last. An item may come twice.

        Keycloak cuts a page first, and then deletes from it whoever has left their directory. So the page is short,
        and all that follows has moved up.
        """
        first = 0
        while page := self.read(path, first=first, max=PAGE_SIZE, **query):
            yield from page
            first += len(page)

    @functools.cached_property
    def _client(self) -> str:
        name = settings.PORTAL_KEYCLOAK_ROLES_CLIENT
        found = self._call("get", "clients", clientId=name).json()
        if not found:
            raise KeycloakFault(f"Keycloak has no client `{name}`. Check PORTAL_KEYCLOAK_ROLES_CLIENT.", 404)
        return found[0]["id"]

    def _session(self) -> KeycloakOpenIDConnection:
        with _connecting:
            return _connection(admin_url(), self.login, self.timeout, os.getpid())

    def _role_path(self, name: str) -> str:
        return f"clients/{self._client}/roles/{quote(name, safe='')}"

    def _mappings_path(self, user_id: str) -> str:
        return f"users/{quote(user_id, safe='')}/role-mappings/clients/{self._client}"

    def _call(self, method: str, path: str, body: Any = None, *, allow: int = 0, **query: Any) -> requests.Response:
        self.before_write()  # before reads too, since slow ones would use up a lease
        started = time.monotonic()
        if _pause.seconds_left:
            raise _paused()
        if method != "get":
            query["data"] = None if body is None else json.dumps(body)
        realm, client = settings.PORTAL_KEYCLOAK_REALM, self.login.name
        try:
            response = getattr(self._session(), f"raw_{method}")(f"admin/realms/{quote(realm)}/{path}", **query)
        except KeycloakError as error:
            if error.response_code in (400, 401, 404):
                message = f"Keycloak does not let client `{client}` into realm `{realm}`. Run `tenant-portal doctor`."
                raise KeycloakFault(message, 401) from error
            if error.response_code == 429:  # in place of a token; the package keeps the headers to itself
                raise _paused(PAUSE_SECONDS, _BUSY) from error
            if self.pauses and time.monotonic() - started >= self.timeout:
                # A frozen Keycloak must not cost every waiting tenant its own time-out.
                raise _paused(PAUSE_SECONDS, _SILENT) from error
            raise KeycloakFault(_SILENT) from error
        if response.status_code == 429:
            delay = response.headers.get("Retry-After", "")
            raise _paused(min(int(delay), 300) if delay.isdecimal() else 1, _BUSY)
        if not response.ok and response.status_code != allow:
            raise _fault(response)
        return response


def _paused(seconds: float = 0, why: str = "") -> KeycloakFault:
    """The fault that says why this process makes no calls for now. With arguments, it starts such a pause."""
    if why:
        _pause.start(seconds, Fault(why))
    busy = str(_pause.cause) == _BUSY
    return KeycloakFault(_BUSY, 429, seconds or _pause.seconds_left) if busy else KeycloakFault(_SILENT)


def _fault(response: requests.Response) -> KeycloakFault:
    try:
        answer = response.json()
        answer = answer.get("errors", [answer])[0]
        reason = f"{answer.get('field', '')} {answer.get('errorMessage') or answer.get('error')}".strip()
    except (ValueError, AttributeError, IndexError):
        reason = response.reason
    return KeycloakFault(f"Keycloak refused the request ({response.status_code}): {reason}", response.status_code)
