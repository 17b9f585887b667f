"""The CPU, memory and instances that a workspace grants or a tenant holds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypedDict

from django.utils.translation import gettext as _

from core import quantity
from core.errors import Refused
from core.text import printable

MAX_CPU = 1_000_000
MAX_MEMORY = "1Ei"
MIN_MEMORY = "1Mi"
MAX_INSTANCES = 2**31 - 1


class QuotaSpec(TypedDict):
    """A quota as it is stored and shown, in its author's spelling."""

    cpu: str
    memory: str
    instances: int


@dataclass(frozen=True)
class Quota:
    cpu: Fraction = Fraction(0)
    memory: Fraction = Fraction(0)
    instances: int = 0

    @classmethod
    def of(cls, spec: Mapping[str, Any]) -> "Quota":
        return cls(quantity.parse(spec["cpu"]), quantity.parse(spec["memory"]), spec["instances"])

    @classmethod
    def total(cls, shares: Iterable["Quota"]) -> "Quota":
        return sum(shares, cls())

    def __add__(self, other: "Quota") -> "Quota":
        return Quota(self.cpu + other.cpu, self.memory + other.memory, self.instances + other.instances)

    def exceeds(self, other: "Quota") -> bool:
        """Whether any one part is larger."""
        return self.cpu > other.cpu or self.memory > other.memory or self.instances > other.instances

    def capped(self, caps: "Quota") -> "Quota":
        """Each part under its cap. A cap of zero is no cap."""
        return Quota(
            min(self.cpu, caps.cpu or self.cpu),
            min(self.memory, caps.memory or self.memory),
            min(self.instances, caps.instances or self.instances),
        )

    def spec(self) -> QuotaSpec:
        return {
            "cpu": quantity.spell_cpu(self.cpu),
            "memory": quantity.spell_memory(self.memory),
            "instances": self.instances,
        }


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
