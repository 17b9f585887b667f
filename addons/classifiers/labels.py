"""Kubernetes' syntax for labels, and the selector that a resource selector's filters add up to."""

from django.utils.translation import gettext as _

from core import names
from core.errors import Refused
from core.kube.kinds import Object
from core.text import clean_text

FILTERS = {"Equal": "{key}={value}", "Different": "{key}!={value}", "Has": "{key}", "DoesNotHave": "!{key}"}
EXPRESSIONS = {
    "In": "{key} in ({values})",
    "NotIn": "{key} notin ({values})",
    "Exists": "{key}",
    "DoesNotExist": "!{key}",
}


def _rule() -> str:
    return _("up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end")


def clean_key(field: str, value: object) -> str:
    key = clean_text(field, value, limit=names.MAX_NAME + 1 + names.MAX_LABEL)
    if not names.is_label_key(key):
        message = _("`%(key)s` is not a label key. After an optional prefix such as `example.org/`, use %(rule)s.")
        raise Refused(field, message % {"key": key, "rule": _rule()})
    return key


def clean_value(field: str, value: object) -> str:
    text = clean_text(field, value, required=False)
    if not names.is_label_value(text):
        raise Refused(field, _("`%(value)s` is not a label value. Use %(rule)s.") % {"value": text, "rule": _rule()})
    return text


def selector_of(selector: Object) -> str:
    """The API server does the filtering, so `Different` and `NotIn` mean exactly what they mean to `kubectl`."""
    standard = selector.get("selector", {})
    terms = [FILTERS[one["operation"]].format_map({"value": "", **one}) for one in selector.get("labelFilters", [])]
    terms += [f"{key}={value}" for key, value in standard.get("matchLabels", {}).items()]
    terms += [
        EXPRESSIONS[one["operator"]].format(key=one["key"], values=",".join(one.get("values", [])))
        for one in standard.get("matchExpressions", [])
    ]
    return ",".join(terms)
