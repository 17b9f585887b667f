"""What a workspace grants or a tenant holds: CPU, memory, instances, disk and other resources such as GPUs.

The parts have CrownLabs' names. As there, a disk of 0 is one that was not named.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any, NotRequired, TypedDict, cast

from django.utils.translation import gettext as _

from core import quantity
from core.errors import Refused
from core.text import printable

MAX_CPU = 1_000_000
MAX_MEMORY = "1Ei"
MIN_MEMORY = "1Mi"
MAX_INSTANCES = 2**31 - 1
GPU = "nvidia.com/gpu"
STORAGE = "requests.storage"
MAX_RESOURCES = 100
REQUIRED_PARTS = ("cpu", "memory", "instances")
OPTIONAL_PARTS = ("disk", "otherResources")
PARTS = REQUIRED_PARTS + OPTIONAL_PARTS

_GPU = re.compile(r"[^/]+/gpu(\.shared)?|nvidia\.com/mig-.+|gpu\.intel\.com/(i915|xe)")

# What a ResourceQuota takes as a key. One that it refuses would stop the quota of every member.
_RESOURCE = re.compile(
    r"[a-z0-9]([-a-z0-9.]{0,200}[a-z0-9])?/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
    r"|(requests\.)?hugepages-[0-9]+[KMG]i|((requests|limits)\.)?(cpu|memory|ephemeral-storage)|requests\.storage"
    r"|pods|services(\.nodeports|\.loadbalancers)?|secrets|configmaps|persistentvolumeclaims"
)


class QuotaSpec(TypedDict):
    """A quota as it is stored and shown, in its author's spelling."""

    cpu: str
    memory: str
    instances: int
    disk: NotRequired[str]
    otherResources: NotRequired[dict[str, str]]


@lru_cache(1024)
def is_extended(resource: str) -> bool:
    """Whether a pod asks for it under `resources`, as for a GPU or huge pages. Other keys count objects or storage."""
    counted = resource.startswith("count/") or resource.partition("/")[0].endswith(".k8s.io")
    return resource.startswith("hugepages-") or ("/" in resource and not counted)


def is_gpu(resource: str) -> bool:
    """A GPU of any maker, or a slice of one. Not its memory or cores, which some plugins offer beside it."""
    return bool(_GPU.fullmatch(resource))


@lru_cache(1024)
def resource_name(key: str) -> str:
    """`requests.nvidia.com/gpu`, as a ResourceQuota has it, is the resource `nvidia.com/gpu`."""
    plain = key.removeprefix("requests.").removeprefix("limits.")
    return plain if is_extended(plain) else key


@lru_cache(1024)
def quota_key(resource: str) -> str:
    """The key that a ResourceQuota really enforces. It takes the plain name too, and then ignores it."""
    return f"requests.{resource}" if is_extended(resource) else resource


def is_size(resource: str) -> bool:
    """Whether it is measured in bytes."""
    return "hugepages-" in resource or resource.endswith(("storage", "memory"))


@dataclass(frozen=True)
class Quota:
    cpu: Fraction = Fraction(0)
    memory: Fraction = Fraction(0)
    instances: int = 0
    disk: Fraction = Fraction(0)
    other: Mapping[str, Fraction] = field(default_factory=dict, hash=False)  # by `resource_name`

    @classmethod
    def of(cls, spec: Mapping[str, Any]) -> "Quota":
        other = {resource_name(key): quantity.parse(text) for key, text in (spec.get("otherResources") or {}).items()}
        cpu, memory, disk = (quantity.parse(spec.get(part) or 0) for part in ("cpu", "memory", "disk"))
        return cls(cpu, memory, spec["instances"], disk, other)

    @classmethod
    def total(cls, shares: Iterable["Quota"]) -> "Quota":
        return sum(shares, cls())

    def __add__(self, other: "Quota") -> "Quota":
        sums = {name: self.amount(name) + other.amount(name) for name in {**self.other, **other.other}}
        return Quota(
            self.cpu + other.cpu,
            self.memory + other.memory,
            self.instances + other.instances,
            self.disk + other.disk,
            sums,
        )

    def amount(self, resource: str) -> Fraction:
        return self.other.get(resource, Fraction(0))

    def exceeds(self, other: "Quota") -> bool:
        """Whether any one part is larger."""
        usual = any(getattr(self, part) > getattr(other, part) for part in ("cpu", "memory", "instances", "disk"))
        return usual or any(amount > other.amount(name) for name, amount in self.other.items())

    def capped(self, caps: "Quota") -> "Quota":
        """Each part under its cap. A cap of zero is no cap."""
        return Quota(
            min(self.cpu, caps.cpu or self.cpu),
            min(self.memory, caps.memory or self.memory),
            min(self.instances, caps.instances or self.instances),
            min(self.disk, caps.disk or self.disk),
            {name: min(amount, caps.amount(name) or amount) for name, amount in self.other.items()},
        )

    def replacing(self, usual: "Quota") -> "Quota":
        """This quota, with the disk and other resources of `usual` where it names none of its own."""
        return replace(self, disk=self.disk or usual.disk, other={**usual.other, **self.other})

    def spec(self) -> QuotaSpec:
        cpu, memory = quantity.spell_cpu(self.cpu), quantity.spell_memory(self.memory)
        spec: QuotaSpec = {"cpu": cpu, "memory": memory, "instances": self.instances}
        if self.disk:
            spec["disk"] = quantity.spell_memory(self.disk)
        if self.other:
            spec["otherResources"] = {name: spell(name, amount) for name, amount in sorted(self.other.items())}
        return spec

    def hard(self) -> dict[str, str]:
        """As a ResourceQuota's limits, apart from instances."""
        spec = self.spec()
        return {
            **{quota_key(name): text for name, text in spec.get("otherResources", {}).items()},
            **({STORAGE: spell(STORAGE, self.disk + self.amount(STORAGE))} if self.disk else {}),
            **dict.fromkeys(("limits.cpu", "requests.cpu"), spec["cpu"]),
            **dict.fromkeys(("limits.memory", "requests.memory"), spec["memory"]),
        }


def spell(resource: str, amount: Fraction) -> str:
    return quantity.spell_memory(amount) if is_size(resource) else quantity.spell_cpu(amount)


def names_gpu(amounts: Mapping[str, Any]) -> bool:
    """Whether these other resources have more than 0 of any GPU."""
    return any(is_gpu(resource_name(key)) and amount not in (0, "0") for key, amount in amounts.items())


def extra_limits(quotas: Iterable[Mapping[str, Any] | None]) -> dict[str, str]:
    """The summed disk and other resources alone, as a ResourceQuota's limits."""
    total = Quota.total(Quota.of({**spec, "instances": 0}) for spec in quotas if spec)
    return {key: amount for key, amount in total.hard().items() if key not in Quota().hard()}


def keeping(present: Mapping[str, Any] | None, given: Any) -> Any:
    """A new quota that does not name `disk` or `otherResources` keeps the present ones. None removes one."""
    if not present or not isinstance(given, Mapping):
        return given
    return {**{part: present[part] for part in OPTIONAL_PARTS if part in present}, **given}


def whole(spec: Mapping[str, Any]) -> dict[str, Any]:
    """A quota that names every part, so that it keeps nothing of the one it replaces."""
    return {**dict.fromkeys(OPTIONAL_PARTS), **spec}


def hint_at_part(name: object) -> str:
    """Where a GPU or storage goes, for whoever gave it a part of its own. Empty for any other name."""
    if "gpu" in str(name).lower():
        return _('GPUs go in `otherResources`, as in `{"nvidia.com/gpu": "1"}`.')
    return _("Storage is called `disk`.") if str(name).lower() == "storage" else ""


def for_cluster(spec: Mapping[str, Any]) -> dict[str, Any]:
    """Whole CPUs go as a JSON integer, which every version of the CRDs accepts."""
    return {
        **spec,
        "cpu": int(spec["cpu"]) if spec["cpu"].isdigit() and spec["cpu"] == str(int(spec["cpu"])) else spec["cpu"],
    }


def clean_quota(value: object, *, min_instances: int) -> QuotaSpec:
    if not isinstance(value, Mapping):
        raise Refused("quota", _("A quota needs `cpu`, `memory` and `instances`."))
    for name in value:
        if hint := hint_at_part(name):
            message = _("There is no such field.")
            raise Refused(f"quota.{printable(name, 60)}", f"{message} {hint}")
    for part in REQUIRED_PARTS:
        if value.get(part) in (None, ""):
            raise Refused(f"quota.{part}", _("A quota needs `cpu`, `memory` and `instances`; `%s` is missing.") % part)
    cpu, memory = _clean_cpu(value["cpu"]), _clean_size("quota.memory", _("Memory"), value["memory"])
    instances = value["instances"]
    if type(instances) is not int or not min_instances <= instances <= MAX_INSTANCES:
        message = _("Instances must be a whole number from %(least)d to %(most)d.")
        raise Refused("quota.instances", message % {"least": min_instances, "most": MAX_INSTANCES})
    extras = clean_extras("quota", value)
    return cast(QuotaSpec, {"cpu": cpu, "memory": memory, "instances": instances, **extras})


def clean_extras(field: str, quota: Mapping[str, Any]) -> dict[str, Any]:
    """Just the optional parts of a quota, in their author's spelling. One that is null or empty is left out."""
    cleaned: dict[str, Any] = {}
    if quota.get("disk") not in (None, ""):
        cleaned["disk"] = _clean_size(f"{field}.disk", _("Storage"), quota["disk"])
    if (given := quota.get("otherResources")) is not None and (other := _clean_other(f"{field}.otherResources", given)):
        cleaned["otherResources"] = other
    return cleaned


def _clean_other(field: str, given: object) -> dict[str, str]:
    if not isinstance(given, Mapping) or len(given) > MAX_RESOURCES:
        message = _('Give up to %d resources with their amounts, as in `{"nvidia.com/gpu": "1"}`.')
        raise Refused(field, message % MAX_RESOURCES)
    cleaned, keys = {}, dict[str, str]()
    for key, value in given.items():
        if value is None:
            continue
        if not isinstance(key, str) or not _RESOURCE.fullmatch(key) or not _is_domain(key.rpartition("/")[0]):
            message = _("`%s` is not a resource that a quota can limit, such as `nvidia.com/gpu`.")
            raise Refused(field, message % printable(key))
        if (first := keys.setdefault(resource_name(key), key)) != key:
            message = _("`%(first)s` and `%(second)s` are the same resource. Give only one of them.")
            raise Refused(field, message % {"first": first, "second": key})
        cleaned[key], amount = _clean_quantity(field, f"`{key}`:", value, MAX_MEMORY, _("Write a number, such as `1`."))
        if amount.denominator != 1 and not is_size(key) and key.rpartition(".")[2] != "cpu":
            message = _("`%(key)s` comes in whole numbers, and `%(text)s` is not one.")
            raise Refused(field, message % {"key": key, "text": cleaned[key]})
    return cleaned


def _is_domain(prefix: str) -> bool:
    return not any(pair in prefix for pair in ("..", ".-", "-."))


def _clean_quantity(field: str, label: str, value: object, most: str | int, usage: str = "") -> tuple[str, Fraction]:
    text = printable(value if isinstance(value, str) else repr(value), 60)
    words = {"label": label, "text": text, "most": most}
    try:
        number = quantity.parse(text)
    except ValueError:
        hint = quantity.suggest(text)
        usage = usage or _("Write CPU as `2` or `500m`, and memory as `4Gi`.")
        advice = _("Did you mean `%s`?") % hint if hint else usage
        message = _("%(label)s `%(text)s` is not a quantity.") % words
        raise Refused(field, f"{message} {advice}") from None
    if not 0 <= number <= quantity.parse(most):
        raise Refused(field, _("%(label)s `%(text)s` must be between 0 and %(most)s.") % words)
    return text, number


def _clean_cpu(value: object) -> str:
    text, cores = _clean_quantity("quota.cpu", _("CPU"), value, MAX_CPU)
    if (cores * 1000).denominator != 1:
        raise Refused("quota.cpu", _("CPU `%s` is finer than `1m`, the smallest step.") % text)
    return text


def _clean_size(field: str, label: str, value: object) -> str:
    usage = _("Write storage as `50Gi`.") if field.endswith("disk") else ""
    text, size = _clean_quantity(field, label, value, MAX_MEMORY, usage)
    if 0 < size < quantity.parse(MIN_MEMORY):
        meant = f"{text[:-1]}Mi" if text.endswith("m") else f"{text}Gi" if text[-1].isdigit() else MIN_MEMORY
        message = _(
            "%(label)s `%(text)s` is less than 1Mi: no unit means bytes, and `m` thousandths of a byte. "
            "Did you mean `%(meant)s`?"
        )
        raise Refused(field, message % {"label": label, "text": text, "meant": meant})
    return text
