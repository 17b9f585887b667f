"""Where Redis is: at one address, or wherever its Sentinels say."""

import re
import ssl
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from kombu.utils.url import parse_url

from portal.settings.environment import parsing_url
from portal.settings.options import env

SENTINEL_SECONDS = 0.5  # a silent one holds up each new connection for this long, before the next is asked
_ADDRESS = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?", re.ASCII)


def read() -> tuple[str, dict[str, Any], dict[str, Any]]:
    """Celery's broker URL, its TLS options, and the transport options that lead to the master."""
    url = env.str("PORTAL_REDIS_URL", "memory://")
    with parsing_url("PORTAL_REDIS_URL"):
        parts = urlsplit(url)
        if parts.scheme in ("redis", "rediss"):
            parse_url(url)
            int(parts.path.partition(";")[0].lstrip("/") or 0)  # the database's number
    # Or Celery would give the password to any certificate's holder.
    tls: dict[str, Any] = {"ssl_cert_reqs": ssl.CERT_REQUIRED} if url.startswith("rediss://") else {}
    sentinels = [_address(text) for text in env.list("PORTAL_REDIS_SENTINELS", default=[])]
    if not sentinels:
        return url, tls, {}
    login, at, master = parts.netloc.rpartition("@")
    if parts.scheme not in ("redis", "rediss") or not master or ":" in master:
        raise ImproperlyConfigured(
            "With PORTAL_REDIS_SENTINELS, PORTAL_REDIS_URL has the master's name in place of a host and port, "
            "as in `redis://:password@mymaster/0`."
        )
    own: dict[str, Any] = {"password": env.verbatim("PORTAL_REDIS_SENTINEL_PASSWORD") or None}
    own |= dict.fromkeys(("socket_timeout", "socket_connect_timeout"), SENTINEL_SECONDS)
    if tls:
        tls |= parse_url(url).get("ssl", {})
        own |= {"ssl": True, **tls}
    login = login.replace(";", "%3B")
    urls = ";".join(f"sentinel://{login}{at}{address}{parts.path}" for address in sentinels)
    # A worker waits on a silent master for up to twice this interval, which by default is 25 seconds.
    return urls, tls, {"master_name": master, "sentinel_kwargs": own, "health_check_interval": 5}


def _address(text: str) -> str:
    found = _ADDRESS.fullmatch(text.strip())
    if not found or not 0 < (port := int(found[2] or 26379)) < 65536:
        raise ImproperlyConfigured(  # without the value, which may be a URL with a password
            "PORTAL_REDIS_SENTINELS takes `host` or `host:port`, separated by commas. "
            "Their password goes into PORTAL_REDIS_SENTINEL_PASSWORD."
        )
    return f"{found[1]}:{port}"
