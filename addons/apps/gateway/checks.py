"""System checks of the gateway's setting."""

import re
from typing import Any

from django.conf import settings
from django.core.checks import Error

from core import names

MAX_DOMAIN = 253 - 64  # a host name has room for one more label


def check(**_: Any) -> list[Error]:
    domain, colon, port = settings.PORTAL_APPS_DOMAIN.partition(":")
    is_domain = names.is_object_name(domain) and len(domain) <= MAX_DOMAIN and re.search(r"\.[a-z][^.]*$", domain)
    is_port = re.fullmatch(r"[1-9][0-9]{0,4}", port) and int(port) < 2**16 and port not in ("80", "443")
    if not settings.PORTAL_APPS_DOMAIN or (is_domain and (is_port or not colon)):
        return []
    hint = "Give a domain such as `example-apps.org`, with no `https://` or `*.`. Add a port only if it is not 443."
    return [Error("PORTAL_APPS_DOMAIN is not valid.", hint=hint, id="gateway.E001")]
