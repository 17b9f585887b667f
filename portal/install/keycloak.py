"""Keycloak's admin API for one realm, under an operator's own login, which the running portal never holds."""

from typing import Any

from django.conf import settings

from core.errors import Fault
from core.keycloak.client import Keycloak, KeycloakFault, Login

TIMEOUT_SECONDS = 60


class RealmAdmin(Keycloak):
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
        url, realm, login = settings.PORTAL_KEYCLOAK_URL, settings.PORTAL_KEYCLOAK_REALM, self.login
        call, sign_in_status = f"{method} /admin/realms/{realm}{path}", getattr(fault.__cause__, "response_code", None)
        if sign_in_status in (400, 401):
            return f"Keycloak does not let `{login.name}` into realm `{login.realm}` with that secret."
        if sign_in_status:
            advice = "Correct PORTAL_KEYCLOAK_URL or --admin-realm."
            return f"No realm `{login.realm}` answers at {url} ({sign_in_status}). {advice}"
        if not fault.status:
            return f"Keycloak does not answer at {url}. Check PORTAL_KEYCLOAK_URL and PORTAL_KEYCLOAK_CA_FILE."
        if fault.status == 404 and not path:
            return f"Keycloak has no realm `{realm}`. Create it, or correct PORTAL_KEYCLOAK_REALM."
        if fault.status == 403:
            needs = f"It needs `realm-admin` of realm `{realm}`, or `admin` of the master realm."
            return f"`{login.name}` may not {call}. {needs}"
        return f"{call}: {fault}"
