"""Which addresses the portal may call for a platform. Pure."""

import re
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address

from django.conf import settings
from django.utils.translation import gettext as _
from urllib3.util import parse_url

from addons.lms.models import MAX_URL, Platform
from core.errors import Refused
from core.text import clean_text, printable

MAX_HOSTS = 20
_PORTS = {"https": 443, "http": 80}
_HOST = re.compile(r"([a-z0-9]([-a-z0-9.]*[a-z0-9])?|\[[0-9a-f:]+\])(:[0-9]{1,5})?")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host.strip("[]")).is_loopback
    return host == "localhost"


def locate(url: str) -> tuple[str, int] | None:
    """Host and port, as the HTTP client reads them. None unless it is plain https, or local http in the local stack."""
    try:
        parts = parse_url(url)
    except ValueError:
        return None
    if not parts.host or parts.auth is not None or re.search(r"[\s\\]", url):
        return None
    if parts.scheme == "https" or (parts.scheme == "http" and settings.LOCAL_STACK and is_loopback(parts.host)):
        return parts.host, parts.port or _PORTS[parts.scheme]
    return None


def of(platform: Platform) -> list[str]:
    addresses = (platform.issuer, platform.auth_url, platform.token_url, platform.key_set_url)
    return [*(f"{host}:{port}" for host, port in filter(None, map(locate, addresses))), *platform.hosts]


def why_not(url: str, hosts: Iterable[str]) -> str:
    """Empty if it may be called. An entry of `hosts` without a port stands for every port."""
    if not (place := locate(url)):
        return _("`%s` is not a plain https address.") % printable(url.partition("?")[0], 100)
    host, port = place
    if {host, f"{host}:{port}"}.isdisjoint(hosts):
        message = _("`%s` is not one of the platform’s hosts. If it belongs to the platform, an admin can add it.")
        return message % printable(host if port == _PORTS["https"] else f"{host}:{port}", 100)
    return ""


def clean_url(field: str, value: object) -> str:
    url = clean_text(field, value, limit=MAX_URL)
    if not locate(url) or "#" in url:
        raise Refused(field, _("Give a whole https address, such as `https://lms.example.org/path`."))
    return url


def clean_hosts(value: object) -> list[str]:
    """People paste a site's address where its host is asked for, so that is taken too."""
    if not isinstance(value, list) or len(value) > MAX_HOSTS:
        raise Refused("hosts", _("This must be a list of %d hosts at most.") % MAX_HOSTS)
    hosts = []
    for given in value:
        host = clean_text("hosts", given).lower()
        if "://" in host and (place := locate(host)):
            host = f"{place[0]}:{place[1]}"
        if not _HOST.fullmatch(host):
            raise Refused("hosts", _("`%s` is not a host such as `lms.example.org` or `lms.example.org:8443`.") % host)
        hosts.append(host)
    return list(dict.fromkeys(hosts))
