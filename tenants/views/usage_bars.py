"""Quotas and their use, in the units that people say."""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from django.utils.formats import number_format
from django.utils.text import get_text_list
from django.utils.translation import get_language, gettext_lazy, ngettext
from django.utils.translation import gettext as _

from core import quantity
from core.kube.crownlabs import MIRROR_SIZE
from core.kube.manifests import INSTANCES
from core.quota import GPU, STORAGE, Quota, is_extended, is_size
from core.sync.models import ManagedNamespace

NEARLY_FULL = 80
_ALWAYS_SHOWN = ("cpu", "memory", INSTANCES)
_LABELS = {
    "cpu": gettext_lazy("CPU"),
    "memory": gettext_lazy("Memory"),
    INSTANCES: gettext_lazy("Instances"),
    GPU: gettext_lazy("GPUs"),
    "storage": gettext_lazy("Storage"),
    "ephemeral-storage": gettext_lazy("Temporary storage"),
    "pods": gettext_lazy("Running pods"),
    "count/pods": gettext_lazy("Pods"),
    "persistentvolumeclaims": gettext_lazy("Volumes"),
    "services.loadbalancers": gettext_lazy("Load balancers"),
    "services.nodeports": gettext_lazy("Node ports"),
}


def _resource(key: str) -> str:
    return key.removeprefix("limits.").removeprefix("requests.")


def label(key: str) -> str:
    """The everyday name of a ResourceQuota's entry."""
    resource = _resource(key)
    if resource in _LABELS:
        return str(_LABELS[resource])
    if is_extended(resource) or ".storageclass." in resource:
        return resource
    return key.removeprefix("count/").partition(".")[0].capitalize()


def _number(value: Fraction) -> str:
    return _localized(value, get_language())


@lru_cache(1024)
def _localized(value: Fraction, language: str) -> str:
    digits = 3 if 0 < value < Fraction(1, 100) else 2
    return number_format(f"{float(value):.{digits}f}".rstrip("0").rstrip("."))


@lru_cache(1024)
def _unit(size: Fraction, like: Fraction | None = None) -> tuple[Fraction, str]:
    """The largest unit that fits, decimal if the size, or the one that it is `like`, was evidently written so."""
    model = like or size
    suffix = "" if model % 10**6 == 0 and (model % 2**20 or model % 10**9 == 0) else "i"
    letter = next((letter for letter in "TG" if size >= quantity.parse(f"1{letter}{suffix}")), "M" if size else "G")
    return quantity.parse(f"1{letter}{suffix}"), f"{letter}{suffix}B"


def amount(key: str, value: Fraction, like: Fraction | None = None) -> str:
    """Sizes that a reader will compare must all be `like` one of them: 48 GiB is more than 50 GB."""
    if _resource(key) == "cpu":
        return ngettext("%s core", "%s cores", 1 if value == 1 else 2) % _number(value)
    if is_size(key):
        step, unit = _unit(value, like)
        return f"{_number(value / step)} {unit}"
    return _number(value)


def in_words(quota: Quota, like: Quota | None = None) -> dict[str, str]:
    return {
        "cpu": amount("cpu", quota.cpu),
        "memory": amount("memory", quota.memory, (like or quota).memory),
        "instances": str(quota.instances),
    }


def extras(quota: Quota) -> dict[str, Fraction]:
    """The optional parts that a quota names, GPUs first, under keys that `label` and `amount` take."""
    other = sorted(quota.other.items(), key=lambda item: (item[0] != GPU, item[0]))
    return dict(other) | ({STORAGE: quota.disk + quota.amount(STORAGE)} if quota.disk else {})


def phrase(key: str, value: Fraction, like: Fraction | None = None) -> str:
    """Such as "1 GPU" or "50 GiB storage"."""
    if key == GPU:
        return ngettext("%d GPU", "%d GPUs", int(value)) % value if value else _("no GPU")
    words = amount(key, value, like)
    return _("%s storage") % words if key == STORAGE else f"{words} {key}"


def phrases(quota: Quota, like: Quota | None = None) -> list[str]:
    models = extras(like or quota)
    return [phrase(key, value, models.get(key)) for key, value in extras(quota).items()]


def losses(before: Quota, after: Quota) -> str:
    """What is left of each optional part that shrinks, in words. Empty if none does."""
    left = extras(after)
    words = [
        _("the lab’s default storage")
        if key == STORAGE and key not in left
        else phrase(key, left.get(key, Fraction(0)), value)
        for key, value in extras(before).items()
        if left.get(key, 0) < value
    ]
    return get_text_list(list(words), _("and"))


@dataclass(frozen=True)
class UsageBar:
    label: str
    percent: int
    text: str


def bar(key: str, used: str, hard: str) -> UsageBar:
    part, whole = quantity.parse(used), quantity.parse(hard)
    spent = _number(part / _unit(whole)[0] if is_size(key) else part)
    text = _("%(used)s of %(limit)s") % {"used": spent, "limit": amount(key, whole)}
    return UsageBar(label(key), quantity.percent(used, hard), text)


def bars(namespace: ManagedNamespace, instances: tuple[int, int] | None = None) -> list[UsageBar]:
    """CPU, memory, counted instances, granted GPUs and the like, storage once it is used, and what is running out.

    Of a resource's limits and requests, the fuller one stops the next pod, so that one is shown. `instances` is
    their use and limit, where the namespace does not know of all.
    """
    fullest: dict[str, UsageBar] = {}
    for key in sorted(namespace.hard.keys() & namespace.used.keys()):
        percent, resource = quantity.percent(namespace.used[key], namespace.hard[key]), _resource(key)
        if resource == "storage" and namespace.used[key] == MIRROR_SIZE:
            continue  # only the drive's mirror, which is none of the person's doing
        in_use = resource == "storage" and quantity.parse(namespace.used[key]) > 0
        granted = is_extended(resource) and quantity.parse(namespace.hard[key]) > 0
        wanted = resource in _ALWAYS_SHOWN or in_use or granted or percent >= NEARLY_FULL
        if wanted and (resource not in fullest or percent > fullest[resource].percent):
            fullest[resource] = bar(key, namespace.used[key], namespace.hard[key])
    if instances:
        fullest[INSTANCES] = bar(INSTANCES, str(instances[0]), str(instances[1]))
    return [fullest.pop(resource) for resource in _ALWAYS_SHOWN if resource in fullest] + list(fullest.values())
