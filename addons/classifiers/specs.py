"""A Classifier's spec, checked. The CRD takes any text for a version or a label, so every rule is here."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from addons.classifiers import labels, versions
from core import names
from core.errors import Refused
from core.kube.kinds import Object
from core.text import clean_choice, clean_text, hint_at, printable

MAX_ENTRIES = 50
MAX_SELECTORS = 10
MAX_SCRIPT = 20_000

LABELS, VERSIONS, RESOURCES = "classifierLabels", "kubernetesVersionConstraints", "deployedResourceConstraint"
AGGREGATED = "aggregatedClassification"

Cleaner = Callable[[str, Any], Any]


def _record(field: str, value: object, required: Mapping[str, Cleaner], optional: Mapping[str, Cleaner] = {}) -> Object:
    """Unknown fields are refused by name. An optional one that is null counts as left out."""
    known = {**required, **optional}
    offered = [name for name in known if name != "evaluateCEL"]
    if not isinstance(value, Mapping):
        raise Refused(field, _("This must be a mapping with the fields %s.") % ", ".join(offered))
    prefix = f"{field}." if field else ""
    for name in (printable(name, 60) for name in value if name not in known):
        hint = hint_at(name, offered)
        raise Refused(prefix + name, f"{_('The field `%s` is not supported.') % name} {hint}")
    for name in (name for name in required if value.get(name) is None):
        raise Refused(prefix + name, _("This is needed."))
    return {name: check(prefix + name, value[name]) for name, check in known.items() if value.get(name) is not None}


def list_of(entry: Cleaner, limit: int = MAX_ENTRIES) -> Cleaner:
    def check(field: str, value: object) -> list[Any]:
        if not isinstance(value, list):
            raise Refused(field, _("This must be a list."))
        if len(value) > limit:
            message = _("This has %(count)d entries; the limit is %(limit)d.")
            raise Refused(field, message % {"count": len(value), "limit": limit})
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


def _word(field: str, value: object) -> str:
    word = clean_text(field, value, limit=names.MAX_LABEL)
    if not (word.isascii() and word.replace("-", "").isalnum()):
        message = _("`%s` must be one word. A Deployment has the group `apps`, version `v1` and kind `Deployment`.")
        raise Refused(field, message % word)
    return word


def _version(field: str, value: object) -> str:
    version = clean_text(field, value, limit=100)
    versions.parse(field, version)
    return version


def _script(field: str, value: object) -> str:
    """Kept as it is, but for its line ends, so that errors name the right line."""
    filled = clean_text(field, value, limit=MAX_SCRIPT, required=False, lines=True)
    return str(value).replace("\r\n", "\n") if filled else ""


def _no_cel(field: str, value: object) -> list[Any]:
    if value != []:
        raise Refused(field, _("`evaluateCEL` is not supported. Write the rule in Lua, under `evaluate`."))
    return []


def _label(field: str, value: object) -> Object:
    return _record(field, value, {"key": _key, "value": _value})


def _labels(field: str, value: object) -> list[Object]:
    entries = list_of(_label)(field, value)
    keys = [entry["key"] for entry in entries]
    for index, key in enumerate(keys):
        if key in keys[:index]:
            raise Refused(f"{field}[{index}].key", _("`%s` is given twice.") % key)
    return entries


def _constraint(field: str, value: object) -> Object:
    comparison = partial(clean_choice, choices=versions.COMPARISONS)
    return _record(field, value, {"comparison": comparison, "version": _quoted(_version)})


def _filter(field: str, value: object) -> Object:
    operation = partial(clean_choice, choices=labels.FILTERS)
    entry = _record(field, value, {"key": _key, "operation": operation}, {"value": _value})
    if entry.get("value") and entry["operation"] in ("Has", "DoesNotHave"):
        raise Refused(f"{field}.value", _("`%s` looks at the key alone. Leave the value out.") % entry["operation"])
    return entry


def _expression(field: str, value: object) -> Object:
    operator = partial(clean_choice, choices=labels.EXPRESSIONS)
    entry = _record(field, value, {"key": _key, "operator": operator}, {"values": list_of(_value)})
    if bool(entry.get("values")) != (entry["operator"] in ("In", "NotIn")):
        raise Refused(f"{field}.values", _("`In` and `NotIn` need values; `Exists` and `DoesNotExist` take none."))
    return entry


def _match_labels(field: str, value: object) -> dict[str, str]:
    if not isinstance(value, Mapping) or len(value) > MAX_ENTRIES:
        raise Refused(field, _("This must map up to %d label keys to values.") % MAX_ENTRIES)
    return {_key(field, key): _value(f"{field}.{key}", one) for key, one in value.items()}


def _standard_selector(field: str, value: object) -> Object:
    return _record(field, value, {}, {"matchLabels": _match_labels, "matchExpressions": list_of(_expression)})


def _selector(field: str, value: object) -> Object:
    optional: dict[str, Cleaner] = {
        "namespace": _quoted(_name_or_empty),
        "name": _quoted(partial(clean_text, limit=names.MAX_NAME, required=False)),
        "labelFilters": list_of(_filter),
        "selector": _standard_selector,
        "evaluate": _script,
        "evaluateCEL": _no_cel,
    }
    return _record(field, value, {"group": _name_or_empty, "version": _word, "kind": _word}, optional)


def _resources(field: str, value: object) -> Object:
    return _record(field, value, {"resourceSelectors": list_of(_selector, MAX_SELECTORS)}, {AGGREGATED: _script})


def clean(spec: object) -> Object:
    return _record("", spec, {LABELS: _labels}, {VERSIONS: list_of(_constraint), RESOURCES: _resources})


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
