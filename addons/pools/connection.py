"""How the holder of a claim gets to each port of their server."""

from dataclasses import dataclass, replace

from django.conf import settings

from addons.pools import web_ports
from addons.pools.key_delivery import speaks
from addons.pools.models import Server

# Addresses are used again by other servers with other host keys, which ssh would take for an attack.
_ALIAS = "-o HostKeyAlias={name}"


@dataclass(frozen=True)
class PortConnection:
    name: str
    protocol: str
    host: str
    port: int
    command: str = ""
    url: str = ""
    through_gateway: bool = False

    @property
    def endpoint(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def to_ports(server: Server | None) -> list[PortConnection]:
    return [_to_port(server, **port) for port in server.ports] if server else []


def _to_port(server: Server, name: str, protocol: str, port: int) -> PortConnection:
    exposure = settings.PORTAL_POOL_EXPOSURE
    host = (settings.PORTAL_POOL_HOST if exposure == "NodePort" else "") or server.address
    bastion = settings.PORTAL_SSH_BASTION if exposure == "ClusterIP" else ""
    plain = PortConnection(name, protocol, host, port)
    if url := web_ports.url(server, name):
        return replace(plain, url=url, through_gateway=True)
    if not host or protocol != "TCP":
        return plain
    if speaks(name, "ssh"):
        options = [f"-J {bastion}" if bastion else "", _ALIAS.format(name=server.name), f"-p {port}"]
        return replace(plain, command=" ".join(filter(None, ["ssh", *options, f"{server.ssh_user}@{host}"])))
    scheme = next((scheme for scheme in ("http", "https") if speaks(name, scheme)), "")
    if bastion:
        local = port if port >= 1024 else 8000 + port
        url = f"{scheme}://localhost:{local}/" if scheme else ""
        return replace(plain, command=f"ssh -N -L {local}:{plain.endpoint} {bastion}", url=url)
    return replace(plain, url=f"{scheme}://{plain.endpoint}/" if scheme else "")
