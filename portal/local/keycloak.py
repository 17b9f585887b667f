"""A running Keycloak, and the portal's realm in it."""

import shutil
import time
from collections.abc import Iterable
from typing import Any

import requests
from cryptography.hazmat.primitives.asymmetric import rsa

from portal.install import realm
from portal.local import tls
from portal.local.control_plane import Issuer
from portal.local.keycloak_build import ADMIN, Build, is_serving
from portal.local.people import DemoPerson
from portal.local.process import LocalServer, Process
from portal.local.state import HOST, StackFolder

LOCAL_REALM: realm.Representation = {
    "passwordPolicy": "hashAlgorithm(pbkdf2-sha256) and hashIterations(1000)",  # the demo passwords are public
    "sslRequired": "none",
    "internationalizationEnabled": True,  # without it nobody has a `locale`
    "supportedLocales": ["en", "it", "de"],
    "defaultLocale": "en",
}


class KeycloakServer(LocalServer):
    """Serves http, for browsers, which balk at a private certificate, and https, which the API server demands."""

    def __init__(self, state: StackFolder) -> None:
        super().__init__()
        build = Build.fetch()
        home = state.root / "keycloak"
        if not home.exists():
            draft = state.root / "keycloak.new"
            shutil.rmtree(draft, ignore_errors=True)
            shutil.copytree(build.blank_home, draft, symlinks=True)
            draft.chmod(0o700)
            draft.rename(home)
        build.link_into(home)
        certificate = tls.issue(state, "keycloak")
        self.ca_file = certificate.ca_file
        self.url = f"http://{HOST}:{state.port('keycloak')}"
        self.https_url = f"https://{HOST}:{state.port('keycloak-https')}"
        self.admin_username, self.admin_password = ADMIN, (home / "admin-password").read_text()
        command = [
            *build.start_command(home, state.port("keycloak"), f"-XX:SharedArchiveFile={build.classes}"),
            f"--https-port={state.port('keycloak-https')}",
            f"--https-certificate-file={certificate.file}",
            f"--https-certificate-key-file={certificate.key_file}",
        ]
        self.process = self.add(Process("keycloak", command, home, state.log("keycloak"), lambda: is_serving(self.url)))
        self._token, self._token_until = "", 0.0

    def call(self, method: str, path: str, body: Any = None, *, missing_ok: bool = False) -> Any:
        """Call the admin API below /admin/realms."""
        try:
            with tls.loopback_session() as session:
                session.headers["Authorization"] = f"Bearer {self._admin_token(session)}"
                response = session.request(method, f"{self.url}/admin/realms{path}", json=body, timeout=120)
        except requests.RequestException as error:
            raise self.process.failure(f"did not answer {method} {path} ({error})") from error
        if missing_ok and response.status_code == 404:
            return None
        if not response.ok:
            raise self.process.failure(f"answered {method} {path} with {response.status_code} {response.text}")
        return response.json() if response.content else None

    def _admin_token(self, session: requests.Session) -> str:
        if time.time() >= self._token_until:
            form = {"grant_type": "password", "client_id": "admin-cli"}
            form |= {"username": self.admin_username, "password": self.admin_password}
            response = session.post(f"{self.url}/realms/master/protocol/openid-connect/token", form, timeout=120)
            response.raise_for_status()
            grant = response.json()
            self._token, self._token_until = grant["access_token"], time.time() + grant["expires_in"] / 2
        return self._token

    def renew_token(self) -> None:
        """A token lists the realms that its holder may manage, so a new realm calls for a new one."""
        self._token_until = 0


class Realm:
    def __init__(self, server: KeycloakServer, state: StackFolder, name: str = realm.REALM) -> None:
        self.server = server
        self.name = name
        self.client_secret = state.secret(f"{name}-portal-client")
        self.sync_secret = state.secret(f"{name}-sync-client")
        self.issuer = Issuer(f"{server.https_url}/realms/{name}", server.ca_file)

    def install(self, portal_url: str, people: Iterable[DemoPerson] = ()) -> None:
        """Create the realm, or point the existing one at `portal_url`. Accounts that exist are left alone."""
        portal = realm.portal_client(portal_url=portal_url, secret=self.client_secret)
        users = [self.representation(person) for person in people]
        if found := self.call("GET", f"/clients?clientId={realm.PORTAL_CLIENT}", missing_ok=True):
            self.call("PUT", f"/clients/{found[0]['id']}", portal | {"protocolMappers": None, "webOrigins": []})
            roles = {"client": {realm.CLUSTER_CLIENT: [realm.support_role()]}}  # which an older folder lacks
            self.call("POST", "/partialImport", {"ifResourceExists": "SKIP", "roles": roles, "users": users})
            return
        clients = [portal, realm.sync_client(secret=self.sync_secret), realm.cluster_client(password_grant=True)]
        new = realm.new_realm(self.name, clients) | LOCAL_REALM
        self.server.call("POST", "", new | {"users": new["users"] + users, "components": _keys()})
        self.server.renew_token()

    def call(self, method: str, path: str, body: Any = None, *, missing_ok: bool = False) -> Any:
        """Call this realm's admin API."""
        return self.server.call(method, f"/{self.name}{path}", body, missing_ok=missing_ok)

    def representation(self, person: DemoPerson) -> realm.Representation:
        roles = {realm.ADMIN_ROLE: person.is_admin, realm.SUPPORT_ROLE: person.is_support}
        return {
            "id": person.sub_in(self.name),
            "username": person.username,
            "firstName": person.first_name,
            "lastName": person.last_name,
            "email": person.email,
            "emailVerified": True,
            "enabled": True,
            "credentials": [{"type": "password", "value": person.password}],
            "realmRoles": [f"default-roles-{self.name}"],
            "clientRoles": {realm.CLUSTER_CLIENT: [name for name, held in roles.items() if held]},
        }

    def settings(self) -> dict[str, str]:
        return {
            "PORTAL_KEYCLOAK_URL": self.server.url,
            "PORTAL_KEYCLOAK_REALM": self.name,
            "PORTAL_OIDC_CLIENT_SECRET": self.client_secret,
            "PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET": self.sync_secret,
        }


def _keys() -> dict[str, list[realm.Representation]]:
    """A new realm's keys. A JVM tuned for start-up takes seconds over each RSA key, so we bring that one along."""
    signing_key = tls.as_pem(rsa.generate_private_key(public_exponent=65537, key_size=2048))
    providers: dict[str, dict[str, list[str]]] = {
        "rsa": {"privateKey": [signing_key]},
        "hmac-generated": {"algorithm": ["HS512"]},
        "aes-generated": {},
    }
    return {
        "org.keycloak.keys.KeyProvider": [
            {"name": name, "providerId": name, "config": {"priority": ["100"], **config}}
            for name, config in providers.items()
        ]
    }
