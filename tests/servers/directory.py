"""Debian's slapd on loopback, as the directory behind a realm. The benchmark uses it too."""

import socket
import subprocess
from pathlib import Path

import pytest

from portal.local.process import Process
from portal.local.state import HOST, free_port

SLAPD = Path("/usr/sbin/slapd")
SUFFIX = "dc=example,dc=org"
PEOPLE, READER, PASSWORD = f"ou=people,{SUFFIX}", f"cn=reader,{SUFFIX}", "reader"

CONFIGURATION = f"""
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/inetorgperson.schema
modulepath /usr/lib/ldap
moduleload back_mdb
database mdb
directory .
maxsize 1073741824
dbnosync
suffix {SUFFIX}
rootdn {READER}
rootpw {PASSWORD}
index objectClass,uid,mail,entryUUID eq
"""


def _entry(username: str) -> str:
    lines = [f"dn: uid={username},{PEOPLE}", "objectClass: inetOrgPerson", f"uid: {username}", "cn: Test"]
    return "\n".join([*lines, "sn: Person", f"mail: {username}@example.org", f"userPassword: {username}", "", ""])


class Slapd:
    """Each person's password is their username."""

    def __init__(self, folder: Path, usernames: list[str]) -> None:
        port = free_port()
        self.url = f"ldap://{HOST}:{port}"
        (folder / "logs").mkdir()
        (folder / "slapd.conf").write_text(CONFIGURATION)
        top = f"dn: {SUFFIX}\nobjectClass: domain\n\ndn: {PEOPLE}\nobjectClass: organizationalUnit\n\n"
        entries = top + "".join(map(_entry, usernames))
        subprocess.run([SLAPD, "-Tadd", "-q", "-f", "slapd.conf"], input=entries.encode(), cwd=folder, check=True)

        def listens() -> bool:
            with socket.create_connection((HOST, port)):
                return True

        command = [str(SLAPD), "-f", "slapd.conf", "-h", self.url, "-d", "stats2"]
        self.process = Process("slapd", command, folder, folder / "logs" / "slapd.log", listens)

    def provider(self, **config: str) -> dict[str, object]:
        """Keycloak's component for this directory, with Keycloak's defaults for whatever is not given."""
        config = {
            "vendor": "other",
            "connectionUrl": self.url,
            "bindDn": READER,
            "bindCredential": PASSWORD,
            "usersDn": PEOPLE,
            "userObjectClasses": "inetOrgPerson",
            "usernameLDAPAttribute": "uid",
            "rdnLDAPAttribute": "uid",
            "uuidLDAPAttribute": "entryUUID",
            "editMode": "READ_ONLY",
            "pagination": "true",
        } | config
        kind = {"providerId": "ldap", "providerType": "org.keycloak.storage.UserStorageProvider"}
        return {"name": "campus", **kind, "config": {key: [value] for key, value in config.items()}}

    def entries_read(self) -> int:
        """How many entries it has sent so far."""
        return self.process.log.read_text().count(" ENTRY dn=")

    def change(self, ldif: str) -> None:
        command = ["ldapmodify", "-x", "-H", self.url, "-D", READER, "-w", PASSWORD]
        subprocess.run(command, input=ldif.encode(), check=True, capture_output=True)

    def remove(self, username: str) -> None:
        self.change(f"dn: uid={username},{PEOPLE}\nchangetype: delete\n")


@pytest.fixture
def slapd(server_folder):  # type: ignore[no-untyped-def]
    """A directory of the people `p00` to `p39`."""
    if not SLAPD.exists():
        pytest.skip("Install Debian's slapd and ldap-utils.")
    server = Slapd(server_folder("slapd"), [f"p{number:02}" for number in range(40)])
    try:
        server.process.start()
        yield server
    finally:
        server.process.kill()
