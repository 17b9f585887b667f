"""A Classifier's spec, checked. The CRD takes any text for a version or a label, so every rule is here."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from addons.classifiers import labels, versions
from core import names
from core.errors import Refused
from core.kube.crd import typed
from core.kube.kinds import Object
from core.schema import Schema, refusals
from core.text import clean_choice, clean_text

MAX_ENTRIES = 50
MAX_SELECTORS = 10
MAX_SCRIPT = 20_000

LABELS, VERSIONS, RESOURCES = "classifierLabels", "kubernetesVersionConstraints", "deployedResourceConstraint"
AGGREGATED = "aggregatedClassification"
ATOMIC_MAP, ATOMIC_LIST = {"x-kubernetes-map-type": "atomic"}, {"x-kubernetes-list-type": "atomic"}

Cleaner = Callable[[str, Any], Any]


def list_of(entry: Cleaner, limit: int = MAX_ENTRIES) -> Cleaner:
    def check(field: str, value: Any) -> list[Any]:
        for refusal in refusals({"type": "array", "maxItems": limit}, value, field):
            raise refusal
        return [entry(f"{field}[{index}]", one) for index, one in enumerate(value)]

    return check


def _quoted(check: Cleaner) -> Cleaner:
    """YAML reads `1.30` as the number 1.3 and `yes` as a flag, so what was meant cannot be recovered."""

    def checked(field: str, value: object) -> Any:
        if isinstance(value, int | float):
            raise Refused(field, _('This must be text. Put it in quotes, as in `"1.30"` or `"true"`.'))
        return check(field, value)

    return checked


_key, _value = _quoted(labels.clean_key), _quoted(labels.clean_value)


def _name_or_empty(field: str, value: object) -> str:
    return "" if value == "" else names.clean_name(field, value)


def _word(field: str, value: object) -> None:
    word = clean_text(field, value, limit=names.MAX_LABEL)
    if not (word.isascii() and word.replace("-", "").isalnum()):
        message = _("`%s` must be one word. A Deployment has the group `apps`, version `v1` and kind `Deployment`.")
        raise Refused(field, message % word)


def _version(field: str, value: object) -> None:
    versions.parse(field, clean_text(field, value, limit=100))


def _no_cel(field: str, value: object) -> None:
    if value != []:
        raise Refused(field, _("`evaluateCEL` is not supported. Write the rule in Lua, under `evaluate`."))


def _distinct_keys(field: str, entries: list[Object]) -> None:
    keys = [entry["key"].strip() for entry in entries]
    for index, key in enumerate(keys):
        if key in keys[:index]:
            raise Refused(f"{field}[{index}].key", _("`%s` is given twice.") % key)


def _filter(field: str, entry: Object) -> None:
    if _tidied(entry.get("value")) and entry["operation"] in ("Has", "DoesNotHave"):
        raise Refused(f"{field}.value", _("`%s` looks at the key alone. Leave the value out.") % entry["operation"])


def _expression(field: str, entry: Object) -> None:
    if bool(entry.get("values")) != (entry["operator"] in ("In", "NotIn")):
        raise Refused(f"{field}.values", _("`In` and `NotIn` need values; `Exists` and `DoesNotExist` take none."))


def _match_labels(field: str, value: object) -> None:
    if not isinstance(value, dict) or len(value) > MAX_ENTRIES:
        raise Refused(field, _("This must map up to %d label keys to values.") % MAX_ENTRIES)
    for key, one in value.items():
        _key(field, key)
        _value(f"{field}.{key}", one)


def _record(description: str, fields: Schema, *required: str) -> Schema:
    nullable = {name: inner | {"nullable": True} for name, inner in fields.items()}
    return typed("object", description, additionalProperties=False, required=list(required), properties=nullable)


def _list(description: str, entry: Schema, limit: int = MAX_ENTRIES) -> Schema:
    return typed("array", description, maxItems=limit, items=entry)


_text = partial(typed, "string")
_script = partial(_text, check=partial(clean_text, limit=MAX_SCRIPT, required=False, lines=True))
_KEY, _VALUE = _text(check=_key), _text(check=_value)
_FILTER = {"key": _KEY, "operation": _text(enum=list(labels.FILTERS)), "value": _VALUE}
_EXPRESSION = {
    "key": _KEY,
    "operator": _text(check=partial(clean_choice, choices=labels.EXPRESSIONS)),
    "values": _list("", _VALUE) | ATOMIC_LIST,
}
_STANDARD = {
    "matchLabels": {"check": _match_labels} | typed("object", additionalProperties=_text()),
    "matchExpressions": _list("", _record("", _EXPRESSION, "key", "operator") | {"check": _expression}) | ATOMIC_LIST,
}
_CEL = _list("Not supported: the portal refuses it.", _record("", {"name": _text(), "rule": _text()}, "name", "rule"))
_SELECTOR = {
    "group": _text("Empty for the core group.", check=_name_or_empty),
    "version": _text("Such as v1.", check=_word),
    "kind": _text("Such as Node.", minLength=1, check=_word),
    "namespace": _text("Empty for all namespaces.", check=_quoted(_name_or_empty)),
    "name": _text(
        "Only the object of this name.", check=_quoted(partial(clean_text, limit=names.MAX_NAME, required=False))
    ),
    "labelFilters": _list("All must hold.", _record("", _FILTER, "key", "operation") | {"check": _filter}),
    "selector": _record("A label selector, which must hold too.", _STANDARD) | ATOMIC_MAP,
    "evaluate": _script("Lua that defines evaluate(obj), and keeps or drops each object."),
    "evaluateCEL": {"check": _no_cel, "deprecated": True} | _CEL,
}
_RESOURCES = {
    "resourceSelectors": _list(
        "Without an aggregated script, each must find an object.",
        _record("", _SELECTOR, "group", "version", "kind"),
        MAX_SELECTORS,
    ),
    AGGREGATED: _script("Lua that defines evaluate(resources), and alone decides."),
}
_CONSTRAINT = {
    "comparison": _text(enum=list(versions.COMPARISONS)),
    "version": _text("Such as v1.30.2, or 1.30 for all its patches.", check=_quoted(_version)),
}
_LABEL = _record("", {"key": _KEY, "value": _VALUE}, "key", "value")
FIELDS = {
    LABELS: _list("The labels that a matching cluster gets.", _LABEL) | {"check": _distinct_keys},
    VERSIONS: _list("All must hold.", _record("", _CONSTRAINT, "comparison", "version")),
    RESOURCES: _record("What must be in the cluster.", _RESOURCES, "resourceSelectors"),
}


def _tidied(value: Any, name: str = "") -> Any:
    """Without nulls and outer spaces. A script keeps its spaces, so that errors name the right line."""
    if isinstance(value, dict):
        return {
            key.strip(): _tidied(one, "" if name == "matchLabels" else key)
            for key, one in value.items()
            if one is not None
        }
    if isinstance(value, list):
        return [_tidied(one) for one in value]
    is_script = name in ("evaluate", AGGREGATED) and value.strip()
    return value.replace("\r\n", "\n") if is_script else value and value.strip()


def clean(spec: object) -> Object:
    for refusal in refusals(_record("", FIELDS, LABELS), spec):
        raise refusal
    return _tidied(spec)


def labels_of(spec: Object) -> dict[str, str]:
    return {label["key"]: label["value"] for label in spec.get(LABELS, [])}


def selectors_of(spec: Object) -> Iterator[tuple[str, Object]]:
    """Each resource selector, after the name of its field."""
    for index, selector in enumerate(spec.get(RESOURCES, {}).get("resourceSelectors", [])):
        yield f"{RESOURCES}.resourceSelectors[{index}]", selector


def scripts_of(spec: Object) -> dict[str, str]:
    """Each script, under the name of its field."""
    scripts = {f"{field}.evaluate": selector.get("evaluate") for field, selector in selectors_of(spec)}
    scripts[f"{RESOURCES}.{AGGREGATED}"] = spec.get(RESOURCES, {}).get(AGGREGATED)
    return {field: script for field, script in scripts.items() if script}


def require_v1alpha1(spec: Object) -> None:
    """Refuse what only v1beta1 has: a cluster with the older CRD would drop it without a word."""
    message = _("`%s` needs the v1beta1 CRD, and this cluster serves only v1alpha1.")
    for field, selector in selectors_of(spec):
        for name in (name for name in ("name", "selector") if selector.get(name)):
            raise Refused(f"{field}.{name}", message % name)
        for index, entry in enumerate(selector.get("labelFilters", [])):
            if entry["operation"] not in ("Equal", "Different"):
                raise Refused(f"{field}.labelFilters[{index}].operation", message % entry["operation"])
            if "value" not in entry:
                raise Refused(f"{field}.labelFilters[{index}].value", _("The v1alpha1 CRD needs a value here."))


def in_words(refusal: Refused) -> str:
    """For where a spec is one piece of text, and no input stands for the field."""
    return f"`{refusal.field}`: {refusal.message}" if refusal.field else refusal.message
