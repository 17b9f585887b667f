"""Keycloak's admin API for one realm, under an operator's own login, which the running portal never holds."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import requests
from django.conf import settings

from core.errors import Fault

TIMEOUT_SECONDS = 60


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


class RealmAdmin:
    def __init__(self, login: Login) -> None:
        self.login = login
        self._token = ""
        self._sign_in()

    def call(self, method: str, path: str, body: Any = None, **query: str) -> Any:
        realm = settings.PORTAL_KEYCLOAK_REALM
        address = f"/admin/realms/{quote(realm)}{path}"
        response = self._send(method, address, json=body, params=query)
        if response.status_code == 401:  # the master realm's tokens last a minute
            self._sign_in()
            response = self._send(method, address, json=body, params=query)
        if response.status_code == 404 and not path:
            raise Fault(f"Keycloak has no realm `{realm}`. Create it, or correct PORTAL_KEYCLOAK_REALM.")
        if response.status_code == 403:
            raise Fault(
                f"`{self.login.name}` may not {method} {address}. It needs `realm-admin` of realm `{realm}`, "
                "or `admin` of the master realm."
            )
        if not response.ok:
            raise Fault(f"Keycloak refused {method} {address} ({response.status_code}): {response.text[:300]}")
        return response.json() if response.content else None

    def client(self, client_id: str) -> dict[str, Any] | None:
        return next(iter(self.call("GET", "/clients", clientId=client_id)), None)

    def _sign_in(self) -> None:
        self._token = ""
        address = f"/realms/{quote(self.login.realm)}/protocol/openid-connect/token"
        response = self._send("POST", address, data=self.login.form)
        if response.status_code in (400, 401):
            raise Fault(f"Keycloak does not let `{self.login.name}` into realm `{self.login.realm}` with that secret.")
        try:
            self._token = response.json()["access_token"]
        except (ValueError, KeyError, TypeError):
            raise Fault(
                f"No realm `{self.login.realm}` answers at {settings.PORTAL_KEYCLOAK_URL} ({response.status_code}). "
                "Correct PORTAL_KEYCLOAK_URL or --admin-realm."
            ) from None

    def _send(self, method: str, address: str, **options: Any) -> requests.Response:
        try:
            return requests.request(
                method,
                settings.PORTAL_KEYCLOAK_URL + address,
                headers={"Authorization": f"Bearer {self._token}"} if self._token else {},
                verify=settings.PORTAL_KEYCLOAK_CA_FILE or True,
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,  # the password goes to this address or nowhere
                **options,
            )
        except OSError as error:
            raise Fault(
                f"Keycloak does not answer at {settings.PORTAL_KEYCLOAK_URL} ({type(error).__name__}). "
                "Check PORTAL_KEYCLOAK_URL and PORTAL_KEYCLOAK_CA_FILE."
            ) from error
