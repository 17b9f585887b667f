"""What pods may reach without `internet`: their own namespace, and what the teacher lists. Pure.

An entry is `dns`, or a place with an optional port: `192.0.2.7:443`, `[2001:db8::/32]:443` or `namespace/mirror`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network

from django.conf import settings
from django.utils.translation import gettext as _

from core.errors import Refused
from core.kube.kinds import Object
from core.text import printable

FIELD = "allowedTraffic"
DNS = "dns"
MAX_ENTRIES = 50
_WITH_PORT = re.compile(r"(?:\[(?P<bracketed>.*)\]|(?P<plain>[^:]*)):(?P<port>[^:]*)")
_NAMESPACE = re.compile(r"namespace/([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)")


@dataclass(frozen=True)
class Destination:
    network: IPv4Network | IPv6Network | None = None
    namespace: str = ""
    port: int | None = None

    @property
    def closed_parts(self) -> list[IPv4Network | IPv6Network]:
        """The site's blocked networks that share an address with it."""
        blocked = map(ip_network, settings.PORTAL_BLOCKED_NETWORKS)
        return [one for one in blocked if self.network and one.overlaps(self.network)]

    @property
    def is_closed(self) -> bool:
        """Whether the site lets no namespace reach any of it."""
        inside = any(self.network and one.prefixlen <= self.network.prefixlen for one in self.closed_parts)
        return inside or self.namespace in settings.PORTAL_BLOCKED_NAMESPACES


def clean(value: object) -> list[str]:
    if not isinstance(value, list) or len(value) > MAX_ENTRIES or not all(isinstance(one, str) for one in value):
        raise Refused(FIELD, _("This must be a list of up to %d addresses.") % MAX_ENTRIES)
    entries = list(dict.fromkeys(filter(None, (entry.strip().lower() for entry in value))))
    for entry in entries:
        if _destination(entry).is_closed:
            raise Refused(FIELD, _("The lab’s administrators have closed `%s` to all namespaces.") % entry)
    return entries


def egress(entries: Iterable[str]) -> list[Object]:
    """The rules of a NetworkPolicy. They take the place of the usual ones, since policies only add up."""
    rules: list[Object] = [{"to": [{"podSelector": {}}]}]
    for entry in entries:
        try:
            destination = _destination(entry)
        except Refused:
            continue  # a record in the cluster may be garbled, and what cannot be read opens nothing
        if not destination.is_closed:
            rules.append(_rule(destination))
    return rules


def _rule(destination: Destination) -> Object:
    rule: Object = {}
    if destination.network:
        holes = [str(one) for one in destination.closed_parts]
        rule["to"] = [{"ipBlock": {"cidr": str(destination.network), **({"except": holes} if holes else {})}}]
    elif destination.namespace:
        rule["to"] = [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": destination.namespace}}}]
    if destination.port:
        rule["ports"] = [{"port": destination.port, "protocol": protocol} for protocol in ("UDP", "TCP")]
    return rule


def _destination(entry: str) -> Destination:
    if entry == DNS:
        return Destination(port=53)  # at any address, since a node-local cache is no pod
    place, port = entry, None
    if (parts := _WITH_PORT.fullmatch(entry)) and "//" not in entry:
        place, number = parts["bracketed"] or parts["plain"] or "", parts["port"]
        if not re.fullmatch(r"[0-9]{1,5}", number) or not 0 < (port := int(number)) < 65536:
            raise Refused(FIELD, _("The port in `%s` must be a number from 1 to 65535.") % printable(entry, 80))
    if named := _NAMESPACE.fullmatch(place):
        return Destination(namespace=named[1], port=port)
    try:
        network = ip_network(place, strict=False)
    except ValueError:
        network = None
    if network is None or "%" in place:
        message = _(
            "`%s` is not an address. A network policy knows no host names, so write an IP address such as "
            "`192.0.2.7:443`, a network such as `192.0.2.0/24`, `namespace/NAME` or `dns`."
        )
        raise Refused(FIELD, message % printable(entry, 80))
    return Destination(network, port=port)
