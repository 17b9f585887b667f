"""Whether users' pages are on other sites than the portal and Keycloak.

To a browser, all hosts under one registrable domain are one site. Each can set cookies for the others, and
`SameSite` does not keep its requests from them.
"""

from collections.abc import Iterator
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from publicsuffixlist import PublicSuffixList

USERS_DOMAINS = ("PORTAL_APPS_DOMAIN", "PORTAL_INGRESS_DOMAIN")
OUR_ADDRESSES = ("PORTAL_URL", "PORTAL_KEYCLOAK_URL", "PORTAL_KEYCLOAK_ADMIN_URL")


def users_domains() -> dict[str, str]:
    return {name: domain for name in USERS_DOMAINS if (domain := getattr(settings, name).partition(":")[0])}


def shared() -> Iterator[str]:
    """A sentence for each pair that is one site."""
    suffixes = PublicSuffixList()
    for name, domain in users_domains().items():
        site = suffixes.privatesuffix(f"any.{domain}")
        for ours in OUR_ADDRESSES:
            host = (urlsplit(getattr(settings, ours)).hostname or "").rstrip(".")
            if not host or _is_address(host):
                continue
            if suffixes.privatesuffix(host) == site:
                yield f"{name} and {ours} are both under {site}."
            elif f".{host}".endswith(f".{domain}"):  # a public suffix
                yield f"{name} and {ours} are both under {domain}."


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
