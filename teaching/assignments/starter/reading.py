"""A starter's text as objects, with one team's names filled in. Pure.

Placeholders are filled in after the YAML is parsed. So a name stays text whatever it holds: a team called `123` or
`true` gives no number or flag. Any other `{{ ... }}`, as in a ConfigMap with templates, is left alone.
"""

import json
import re
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from core.errors import Refused
from core.kube.kinds import Object
from core.private_keys import holds_private_key
from tenants.workloads import pasted

FIELD = "starter"
MAX_BYTES = 100_000  # the cluster keeps a copy, for an empty database
_PLACEHOLDER = re.compile(r"\{\{ *(team|namespace|host) *\}\}")
_STAND_IN = re.compile(r"starter0(team|namespace|host)0placeholder")  # a plain word to YAML, where braces are not


def clean(value: object) -> str:
    """The text as it is stored, the same however it was saved."""
    if not isinstance(value, str | None):
        raise Refused(FIELD, _("This must be YAML, as text."))
    text = (value or "").removeprefix("\ufeff").replace("\r\n", "\n")
    if (size := len(text.encode(errors="replace"))) > MAX_BYTES:
        message = _("This is %(size)d bytes long; the limit is %(limit)d. Put large files into an image.")
        raise Refused(FIELD, message % {"size": size, "limit": MAX_BYTES})
    if holds_private_key(text):
        raise Refused(FIELD, _("This holds a private key, so we have not saved it. Every team would get a copy."))
    if not text.isprintable() and re.search("[\0\ud800-\udfff]", text):
        raise Refused(FIELD, _("This is not plain text. Save the file as UTF-8, and paste it again."))
    return text if _parse(text) else ""


def host(namespace: str) -> str:
    """A namespace's Ingresses may have any name below its own, so `api.{{host}}` works too."""
    return f"www.{namespace}.{settings.PORTAL_INGRESS_DOMAIN or 'invalid'}"


def uses_host(text: str) -> bool:
    return "host" in _STAND_IN.findall(json.dumps(_parse(text)))


def objects(text: str, *, team: str, namespace: str) -> list[Object]:
    return _filled(_parse(text), {"team": team, "namespace": namespace, "host": host(namespace)})


@lru_cache(8)
def _parse(text: str) -> list[Object]:
    """Once for all teams, so leave the result as it is."""
    if not text.strip():
        return []
    try:
        return pasted.read(_PLACEHOLDER.sub(r"starter0\g<1>0placeholder", text), FIELD)
    except Refused as refusal:
        raise Refused(FIELD, _STAND_IN.sub(r"{{\1}}", refusal.message)) from None


def _filled(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {_filled(key, names): _filled(part, names) for key, part in value.items()}
    if isinstance(value, list):
        return [_filled(part, names) for part in value]
    return _STAND_IN.sub(lambda found: names[found[1]], value) if isinstance(value, str) else value
