"""With the gateway on, it is the only way to a server's `http` ports."""

from django.conf import settings
from django.utils import timezone

from addons import hooks
from addons.pools import access
from addons.pools.key_delivery import speaks
from addons.pools.models import Claim, Server
from core.actor import Actor


def numbers(server: Server) -> dict[str, int]:
    """By each `http` port's name, its number in the Service."""
    pairs = (pair.split(":") for pair in server.port_pairs.split(",") if pair)
    inner = {int(outer): int(number) for number, outer in pairs}
    web = (port for port in server.ports if port["protocol"] == "TCP" and speaks(port["name"], "http"))
    return {port["name"]: inner.get(port["port"], port["port"]) for port in web}


def url(server: Server, port_name: str) -> str:
    """Empty unless the gateway leads to this port."""
    number = numbers(server).get(port_name) if settings.PORTAL_APPS_DOMAIN else None
    paths = (source(server.pool.namespace, server.name, number) for source in hooks.service_urls if number)
    return next((settings.PORTAL_URL + path for path in paths if path), "")


def grants(actor: Actor, namespace: str, service: str, port: int) -> bool:
    held = Claim.objects.filter(ended_at=None, hand_over_at=None, expires_at__gt=timezone.now())
    claim = held.filter(server__name=service, pool__namespace=namespace).select_related("server", "tenant").first()
    if not claim or not claim.server or (claim.tenant and claim.tenant.in_exam):
        return False
    return access.may_enter(actor, claim) and port in numbers(claim.server).values()
