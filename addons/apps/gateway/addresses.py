"""The addresses of targets, and those by which a browser is handed over to them. Pure."""

import hashlib
import re
import secrets
from urllib.parse import urlencode, urlsplit

from django.conf import settings
from django.urls import reverse
from django.utils.encoding import iri_to_uri

from core import names

# The gateway answers these paths itself, on each target's host.
OWN_PATHS = "/.portal/"
START, ENTER = f"{OWN_PATHS}start", f"{OWN_PATHS}enter"

LABEL = r"[a-z0-9][-a-z0-9]{0,61}[a-z0-9]"
SECRET = r"[-\w]{43}"  # of `new_secret`
DIGEST = r"[0-9a-f]{64}"
MAX_PATH = 1000  # it is quoted twice on its way through sign-in


def is_on() -> bool:
    return bool(settings.PORTAL_APPS_DOMAIN)


def open_url(namespace: str, service: str, port: int, path: str = "/") -> str:
    """A path on the portal. It leads whoever may use this port of the Service to `path` on the target's own host."""
    url = reverse("open-service", args=[namespace, service, port])
    return url if path == "/" else f"{url}?{urlencode({'next': path})}"


def open_url_if_on(namespace: str, service: str, port: int) -> str:
    return open_url(namespace, service, port) if is_on() else ""


def new_label(service: str, port: int) -> str:
    """It names no person, since host names travel in the clear. Chance keeps it apart from an earlier owner's."""
    end = f"-{port}-{secrets.token_hex(8)}"
    # IDNA gives a meaning to two hyphens after two letters.
    return re.sub("-+", "-", service[: names.MAX_LABEL - len(end)] + end)


def origin(label: str) -> str:
    return f"{urlsplit(settings.PORTAL_URL).scheme}://{label}.{settings.PORTAL_APPS_DOMAIN}"


def label_of(host: str) -> str:
    """Of a `Host` header. Empty unless it is one label below the domain."""
    domain = re.escape(settings.PORTAL_APPS_DOMAIN.partition(":")[0])
    found = re.fullmatch(rf"({LABEL})\.{domain}(:[0-9]+)?", host.lower())
    return found[1] if found else ""


def safe_path(path: str) -> str:
    """Where to go on a target's host. It is always put after the origin, so it cannot lead to another."""
    path = iri_to_uri(path.encode(errors="replace").decode())
    return path if path.startswith("/") and len(path) <= MAX_PATH and not path.startswith(OWN_PATHS) else "/"


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
