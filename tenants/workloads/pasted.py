"""Reading the YAML that someone has pasted into objects that can be sent to the cluster. Pure."""

import math
import re

from django.utils.translation import gettext as _

from core.errors import Refused
from core.kube import documents
from core.kube.kinds import Object
from tenants.workloads.text import one_line

MAX_OBJECTS = 50
MAX_EXPANDED = 1_000_000  # characters, with every alias written out
_API_VERSION = re.compile(r"([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?v[0-9a-z]{1,20}")
_KIND = re.compile(r"[A-Za-z][A-Za-z0-9]{0,62}")
_NAME = re.compile(r"[A-Za-z0-9][-A-Za-z0-9.:_]{0,252}")  # what any kind could take; the cluster has the last word
# What `kubectl get -o yaml` adds, and no apply may repeat.
_SERVERS_OWN = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")


def read(text: str, field: str = "yaml") -> list[Object]:
    """Each object has a kind, an API version and a name. Raises `Refused` for `field`."""
    if len(text) > documents.MAX_TYPED:
        message = _("This is %(length)d characters long; the limit is %(limit)d.")
        raise Refused(field, message % {"length": len(text), "limit": documents.MAX_TYPED})
    try:
        found = documents.read("YAML", text.encode(errors="replace"), MAX_OBJECTS + 1)
    except Refused as refusal:
        line = refusal.field.partition("line ")[2]
        message = _("Line %(line)s: %(problem)s") % {"line": line, "problem": refusal.message}
        raise Refused(field, message if line else refusal.message) from None
    if not found:
        raise Refused(field, _("There is no object in this. Paste YAML that starts with `apiVersion:`."))
    if len(found) > MAX_OBJECTS:
        raise Refused(field, _("These are more than %d objects, which is the limit. Split them up.") % MAX_OBJECTS)
    contents = [document.content for document in found]
    _require_plain(field, contents)
    objects = [_object(field, number, content) for number, content in enumerate(contents, 1)]
    seen = set()
    for item in objects:
        key = (item["apiVersion"].rpartition("/")[0], describe(item))
        if key in seen:
            raise Refused(field, _("`%s` is given twice. Remove or rename one.") % describe(item))
        seen.add(key)
    return objects


def describe(item: Object) -> str:
    return f"{item['kind']} {item['metadata']['name']}"


def _require_plain(field: str, contents: list[object]) -> None:
    """The reader counts what aliases repeat, but not its length. This stops at the limit, before any of it is built."""
    left, waiting = MAX_EXPANDED, list(contents)
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting += [*value, *value.values()]
        elif isinstance(value, list):
            waiting += value
        elif not (math.isfinite(value) if isinstance(value, float) else isinstance(value, str | int | None)):
            raise Refused(field, _("This holds a value that Kubernetes cannot store, such as binary data or `.inf`."))
        left -= 2 + (len(value) if isinstance(value, str) else value.bit_length() if isinstance(value, int) else 0)
        if left < 0:
            message = _("With its aliases written out, this is longer than %d characters. Use fewer of them.")
            raise Refused(field, message % MAX_EXPANDED)
        if isinstance(value, int) and value.bit_length() > 64:
            raise Refused(field, _("This holds a number that is too large for Kubernetes. Put it in quotes."))


def _object(field: str, number: int, content: object) -> Object:
    if not isinstance(content, dict):
        message = _("Document %d is not a Kubernetes object. One starts with `apiVersion:` and `kind:`.")
        raise Refused(field, message % number)
    metadata = content["metadata"] if isinstance(content.get("metadata"), dict) else {}
    needed = (
        ("apiVersion", content.get("apiVersion"), _API_VERSION),
        ("kind", content.get("kind"), _KIND),
        ("metadata.name", metadata.get("name"), _NAME),
    )
    for key, value, pattern in needed:
        if value is None:
            raise Refused(field, _("Document %(number)d has no `%(key)s`. Add it.") % {"number": number, "key": key})
        if not isinstance(value, str) or not pattern.fullmatch(value):
            message = _("Document %(number)d: `%(value)s` cannot be its `%(key)s`. Check the spelling.")
            raise Refused(field, message % {"number": number, "key": key, "value": one_line(value, 80)})
    return {
        **{key: value for key, value in content.items() if key != "status"},
        "metadata": {key: value for key, value in metadata.items() if key not in _SERVERS_OWN},
    }
