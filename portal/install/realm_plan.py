"""What an existing realm lacks of `realm`. Planning only reads, so a refusal leaves the realm as it was.

Steps add and never remove. The cluster's client may be older than the portal and serve other programs, so its
switches and mappers stay as they are.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.conf import settings

from core.errors import Fault
from core.keycloak.client import Keycloak, KeycloakFault, Login, admin_url
from portal.install import realm, realm_concerns
from portal.install.realm import Representation

TIMEOUT_SECONDS = 60
BLOCKED = "If a proxy blocks the admin API there, set PORTAL_KEYCLOAK_ADMIN_URL to an address that serves it."


class RealmAdmin(Keycloak):
    """The admin API for one realm, under an operator's own login, which the running portal never holds."""

    timeout = TIMEOUT_SECONDS

    def __init__(self, login: Login) -> None:
        super().__init__(login=login)

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        try:
            response = self._call(method.lower(), path.lstrip("/"), body, **query)
        except KeycloakFault as fault:
            raise Fault(self._advice(fault, method, path)) from fault
        return response.json() if response.content else None

    def client(self, client_id: str) -> dict[str, Any] | None:
        return next(iter(self.call("GET", "/clients", clientId=client_id)), None)

    def _advice(self, fault: KeycloakFault, method: str, path: str) -> str:
        url, realm, login = admin_url(), settings.PORTAL_KEYCLOAK_REALM, self.login
        setting = "PORTAL_KEYCLOAK_ADMIN_URL" if settings.PORTAL_KEYCLOAK_ADMIN_URL else "PORTAL_KEYCLOAK_URL"
        call, sign_in_status = f"{method} /admin/realms/{realm}{path}", getattr(fault.__cause__, "response_code", None)
        if sign_in_status in (400, 401):
            return f"Keycloak does not let `{login.name}` into realm `{login.realm}` with that secret."
        if sign_in_status:
            advice = f"Correct {setting} or --admin-realm. {BLOCKED}"
            return f"No realm `{login.realm}` answers at {url} ({sign_in_status}). {advice}"
        if not fault.status:
            return f"Keycloak does not answer at {url}. Check {setting} and PORTAL_KEYCLOAK_CA_FILE."
        if fault.status == 404 and not path:
            return f"Keycloak has no realm `{realm}`. Create it, or correct PORTAL_KEYCLOAK_REALM. {BLOCKED}"
        if fault.status == 403:
            needs = f"It needs `realm-admin` of realm `{realm}`, or `admin` of the master realm."
            return f"`{login.name}` may not {call}. {needs} {BLOCKED}"
        return f"{call}: {fault}"


_LOGOUT_ADDRESSES = "post.logout.redirect.uris"  # Keycloak joins them with ##
_SWITCHES = ("standardFlowEnabled", "serviceAccountsEnabled", "fullScopeAllowed")


@dataclass
class RealmPlan:
    admin: RealmAdmin
    replace_secrets: bool = False
    steps: list[tuple[str, Callable[[], object]]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    groups_prefix: str = ""  # what the API server must add, because the realm's own mapper does not

    def __post_init__(self) -> None:
        self.warnings += _realm_warnings(self.admin)
        cluster = settings.PORTAL_KEYCLOAK_ROLES_CLIENT
        self._cluster_client(realm.cluster_client(client_id=cluster))
        self._own_client(
            realm.portal_client(
                portal_url=settings.PORTAL_URL,
                secret=settings.PORTAL_OIDC_CLIENT_SECRET,
                client_id=settings.PORTAL_OIDC_CLIENT_ID,
                roles_client=cluster,
            ),
            "PORTAL_OIDC_CLIENT",
        )
        sync = settings.PORTAL_KEYCLOAK_SYNC_CLIENT_ID
        wanted = realm.sync_client(secret=settings.PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET, client_id=sync)
        live = self._own_client(wanted, "PORTAL_KEYCLOAK_SYNC_CLIENT")
        held = self.admin.call("GET", f"{self._sync_roles()}/composite") if _has_account(live) else []
        if missing := [name for name in realm.SYNC_ROLES if name not in {role["name"] for role in held}]:
            self._add(f"give client `{sync}` the roles {', '.join(missing)}", self._grant, missing)

    def _cluster_client(self, wanted: Representation) -> None:
        name = wanted["clientId"]
        if live := self._find_or_create(wanted):
            self._update(live, _more_redirects(live, wanted))
            self._complete_mappers(live, wanted)
            prefixes = {config.get(realm.ROLE_PREFIX) for config in self._mappers(live) if _claim(config) == "groups"}
            self.groups_prefix = realm.GROUP_PREFIX if prefixes and realm.GROUP_PREFIX not in prefixes else ""
            if not (live.get("publicClient") and live.get("standardFlowEnabled")):
                self.warnings.append(
                    f"Client `{name}` is not public with the standard flow on, so kubectl cannot sign in through it. "
                    "Change that, or leave PORTAL_CLUSTER_OIDC_ISSUER unset, and people get token kubeconfigs."
                )
        roles = realm.admin_role(settings.PORTAL_ADMIN_ROLE), realm.support_role(settings.PORTAL_SUPPORT_ROLE)
        for role in (role for role in roles if role["name"]):
            similar = self.admin.call("GET", f"/clients/{live['id']}/roles", search=role["name"]) if live else []
            if role["name"] not in {found["name"] for found in similar}:
                self._add(f"create role `{role['name']}` in client `{name}`", self._post_to_client, name, "roles", role)

    def _own_client(self, wanted: Representation, setting: str) -> Representation | None:
        """Knowing its secret is what shows that a client of this name is the portal's."""
        if not (live := self._find_or_create(wanted)):
            return None
        name, changes = wanted["clientId"], _more_redirects(live, wanted)
        if live.get("publicClient") or live.get("bearerOnly") or live.get("protocol", "openid-connect") == "saml":
            raise Fault(f"Client `{name}` exists, and is no confidential OIDC client. Choose another {setting}_ID.")
        if self.admin.call("GET", f"/clients/{live['id']}/client-secret").get("value") != wanted["secret"]:
            if not self.replace_secrets:
                raise Fault(
                    f"Client `{name}` exists with another secret than {setting}_SECRET. Correct that, "
                    f"choose another {setting}_ID, or pass --replace-secrets."
                )
            changes["secret"] = wanted["secret"]
        changes |= {switch: True for switch in _SWITCHES if wanted.get(switch) and not live.get(switch)}
        changes |= {key: wanted[key] for key in ("baseUrl", "frontchannelLogout") if key in wanted}
        present, attributes = live.get("attributes", {}), dict(wanted.get("attributes", {}))
        if addresses := present.get(_LOGOUT_ADDRESSES) if _LOGOUT_ADDRESSES in attributes else "":
            attributes[_LOGOUT_ADDRESSES] = "##".join(
                dict.fromkeys([*addresses.split("##"), attributes[_LOGOUT_ADDRESSES]])
            )
        self._update(live, changes | {"attributes": present | attributes})
        self._complete_mappers(live, wanted)
        return live

    def _find_or_create(self, wanted: Representation) -> Representation | None:
        live = self.admin.client(wanted["clientId"])
        if not live:
            self._add(f"create client `{wanted['clientId']}`", self.admin.call, "POST", "/clients", wanted)
        elif not live.get("enabled"):
            self.warnings.append(f"Client `{wanted['clientId']}` is disabled. Enable it when the portal should work.")
        return live

    def _update(self, live: Representation, wanted: Representation) -> None:
        if changes := {key: value for key, value in wanted.items() if live.get(key) != value}:
            whole = live | changes | {"protocolMappers": None}  # a PUT resets some of what it leaves out
            what = f"set {', '.join(changes)} of client `{live['clientId']}`"
            self._add(what, self.admin.call, "PUT", f"/clients/{live['id']}", whole)

    def _mappers(self, live: Representation) -> list[Representation]:
        """The configurations of its own mappers, and of those that its default scopes bring."""
        found = self.admin.call("GET", f"/clients/{live['id']}/evaluate-scopes/protocol-mappers")
        scopes = {mapper["containerId"] for mapper in found if mapper["containerType"] != "client"}
        inherited = [self.admin.call("GET", f"/client-scopes/{scope}/protocol-mappers/models") for scope in scopes]
        return [mapper.get("config", {}) for group in (live.get("protocolMappers", []), *inherited) for mapper in group]

    def _complete_mappers(self, live: Representation, wanted: Representation) -> None:
        """Two mappers for one claim would be merged, so one that is there wins."""
        if not wanted.get("protocolMappers"):
            return
        filled, name = set(map(_claim, self._mappers(live))), live["clientId"]
        taken = {mapper["name"] for mapper in live.get("protocolMappers", [])}
        for mapper in wanted["protocolMappers"]:
            if _claim(mapper["config"]) not in filled:
                free = mapper | {"name": f"portal {mapper['name']}"} if mapper["name"] in taken else mapper
                what = f"add mapper `{free['name']}` to client `{name}`"
                self._add(what, self._post_to_client, name, "protocol-mappers/models", free)

    def _id(self, client_id: str) -> str:
        if not (client := self.admin.client(client_id)):
            raise Fault(f"The realm has no client `{client_id}`. Use a realm other than `master`.")
        return client["id"]

    def _sync_roles(self) -> str:
        sync = self._id(settings.PORTAL_KEYCLOAK_SYNC_CLIENT_ID)
        account = self.admin.call("GET", f"/clients/{sync}/service-account-user")
        return f"/users/{account['id']}/role-mappings/clients/{self._id('realm-management')}"

    def _grant(self, names: list[str]) -> None:
        roles = self.admin.call("GET", f"/clients/{self._id('realm-management')}/roles")
        self.admin.call("POST", self._sync_roles(), [role for role in roles if role["name"] in names])

    def _post_to_client(self, client_id: str, path: str, body: Representation) -> None:
        self.admin.call("POST", f"/clients/{self._id(client_id)}/{path}", body)

    def _add(self, what: str, action: Callable[..., object], *args: object) -> None:
        self.steps.append((what, partial(action, *args)))


def _has_account(client: Representation | None) -> bool:
    return bool(client and client.get("serviceAccountsEnabled"))


def _claim(config: Representation) -> str:
    """What a mapper fills."""
    return config.get("claim.name") or f"aud {config.get('included.client.audience')}"


def _more_redirects(live: Representation, wanted: Representation) -> Representation:
    present = live.get("redirectUris", [])
    return {"redirectUris": list(dict.fromkeys([*present, *wanted.get("redirectUris", [])]))}


def _realm_warnings(admin: RealmAdmin) -> list[str]:
    live = admin.call("GET", "")
    warnings = [f"{concern.problem} {concern.fix}" for concern in realm_concerns.find(admin)]
    if settings.PORTAL_CREATE_ACCOUNTS and not live.get("smtpServer"):
        warnings.append("The realm has no mail server, so accounts that the portal creates get no password link.")
    return warnings
