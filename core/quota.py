"""What a workspace grants or a tenant holds: CPU, memory, instances, disk and other resources such as GPUs.

The parts have CrownLabs' names. As there, a disk of 0 is one that was not named.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NotRequired, TypedDict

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


class QuotaSpec(TypedDict):
    """A quota as it is stored and shown, in its author's spelling."""

    cpu: str
    memory: str
    instances: int
    disk: NotRequired[str]
    otherResources: NotRequired[dict[str, str]]


def is_extended(resource: str) -> bool:
    """Whether a pod asks for it under `resources`, as for a GPU or huge pages. Other keys count objects or storage."""
    counted = resource.startswith("count/") or resource.partition("/")[0].endswith(".k8s.io")
    return resource.startswith("hugepages-") or ("/" in resource and not counted)


def resource_name(key: str) -> str:
    """`requests.nvidia.com/gpu`, as a ResourceQuota has it, is the resource `nvidia.com/gpu`."""
    plain = key.removeprefix("requests.").removeprefix("limits.")
    return plain if is_extended(plain) else key


def quota_key(resource: str) -> str:
    """The key that a ResourceQuota really enforces. It takes the plain name too, and then ignores it."""
    return f"requests.{resource}" if is_extended(resource) else resource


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

    def spec(self) -> QuotaSpec:
        cpu, memory = quantity.spell_cpu(self.cpu), quantity.spell_memory(self.memory)
        spec: QuotaSpec = {"cpu": cpu, "memory": memory, "instances": self.instances}
        if self.disk:
            spec["disk"] = quantity.spell_memory(self.disk)
        if self.other:
            spec["otherResources"] = {name: _spell(name, amount) for name, amount in sorted(self.other.items())}
        return spec

    def hard(self) -> dict[str, str]:
        """As a ResourceQuota's limits, apart from instances."""
        spec = self.spec()
        return {
            **{quota_key(name): text for name, text in spec.get("otherResources", {}).items()},
            **({STORAGE: spec["disk"]} if self.disk else {}),
            **dict.fromkeys(("limits.cpu", "requests.cpu"), spec["cpu"]),
            **dict.fromkeys(("limits.memory", "requests.memory"), spec["memory"]),
        }


def _spell(resource: str, amount: Fraction) -> str:
    is_size = any(word in resource for word in ("hugepages-", "storage", "memory"))
    return quantity.spell_memory(amount) if is_size else quantity.spell_cpu(amount)


def for_cluster(spec: Mapping[str, Any]) -> dict[str, Any]:
    """Whole CPUs go as a JSON integer, which every version of the CRDs accepts."""
    return {
        **spec,
        "cpu": int(spec["cpu"]) if spec["cpu"].isdigit() and spec["cpu"] == str(int(spec["cpu"])) else spec["cpu"],
    }


def clean_quota(value: object, *, min_instances: int) -> QuotaSpec:
    if not isinstance(value, Mapping):
        raise Refused("quota", _("A quota needs `cpu`, `memory` and `instances`."))
    for part in ("cpu", "memory", "instances"):
        if value.get(part) in (None, ""):
            raise Refused(f"quota.{part}", _("A quota needs `cpu`, `memory` and `instances`; `%s` is missing.") % part)
    cpu, memory = _clean_cpu(value["cpu"]), _clean_memory(value["memory"])
    instances = value["instances"]
    if type(instances) is not int or not min_instances <= instances <= MAX_INSTANCES:
        message = _("Instances must be a whole number from %(least)d to %(most)d.")
        raise Refused("quota.instances", message % {"least": min_instances, "most": MAX_INSTANCES})
    return {"cpu": cpu, "memory": memory, "instances": instances}


def _clean_quantity(field: str, label: str, value: object, most: str | int) -> tuple[str, Fraction]:
    text = printable(value if isinstance(value, str) else repr(value), 60)
    words = {"label": label, "text": text, "most": most}
    try:
        number = quantity.parse(text)
    except ValueError:
        hint = quantity.suggest(text)
        advice = _("Did you mean `%s`?") % hint if hint else _("Write CPU as `2` or `500m`, and memory as `4Gi`.")
        raise Refused(field, f"{_('%(label)s `%(text)s` is not a quantity.') % words} {advice}") from None
    if not 0 <= number <= quantity.parse(most):
        raise Refused(field, _("%(label)s `%(text)s` must be between 0 and %(most)s.") % words)
    return text, number


def _clean_cpu(value: object) -> str:
    text, cores = _clean_quantity("quota.cpu", _("CPU"), value, MAX_CPU)
    if (cores * 1000).denominator != 1:
        raise Refused("quota.cpu", _("CPU `%s` is finer than `1m`, the smallest step.") % text)
    return text


def _clean_memory(value: object) -> str:
    text, size = _clean_quantity("quota.memory", _("Memory"), value, MAX_MEMORY)
    if 0 < size < quantity.parse(MIN_MEMORY):
        meant = f"{text[:-1]}Mi" if text.endswith("m") else f"{text}Gi" if text[-1].isdigit() else MIN_MEMORY
        message = _(
            "Memory `%(text)s` is less than 1Mi: no unit means bytes, and `m` thousandths of a byte. "
            "Did you mean `%(meant)s`?"
        )
        raise Refused("quota.memory", message % {"text": text, "meant": meant})
    return text
