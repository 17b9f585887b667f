"""The three things that a node runs out of."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from core import quantity

RESOURCES = ("cpu", "memory", "pods")


@lru_cache(maxsize=4096)
def _whole(text: str | int | None, scale: int = 1) -> int:
    try:
        return math.ceil(quantity.parse(text or 0) * scale)
    except ValueError:
        return 0


@dataclass(frozen=True, slots=True)
class Load:
    """Thousandths of a core, bytes and pods. They are whole numbers until something is shared out."""

    cpu: float = 0
    memory: float = 0
    pods: float = 0

    @classmethod
    def parse(cls, cpu: str | int | None, memory: str | int | None, pods: str | int | None) -> "Load":
        """From Kubernetes quantities. What is missing is zero."""
        return cls(_whole(cpu, 1000), _whole(memory), _whole(pods))

    @classmethod
    def of_quota(cls, spec: Mapping[str, Any]) -> "Load":
        """An instance is one pod."""
        return cls.parse(spec["cpu"], spec["memory"], spec["instances"])

    @classmethod
    def total(cls, loads: Iterable["Load"]) -> "Load":
        return cls(*map(sum, zip(*(load.parts for load in loads), strict=True)))

    @property
    def parts(self) -> tuple[float, float, float]:
        return self.cpu, self.memory, self.pods

    def __bool__(self) -> bool:
        return any(self.parts)

    def __getitem__(self, resource: str) -> float:
        return dict(zip(RESOURCES, self.parts, strict=True))[resource]

    def __add__(self, other: "Load") -> "Load":
        return Load(self.cpu + other.cpu, self.memory + other.memory, self.pods + other.pods)

    def __sub__(self, other: "Load") -> "Load":
        """What is left, which is never less than nothing."""
        return self.combine(other, lambda mine, theirs: max(mine - theirs, 0))

    def __mul__(self, factor: float) -> "Load":
        return Load(self.cpu * factor, self.memory * factor, self.pods * factor)

    def combine(self, other: "Load", how: Callable[[float, float], float]) -> "Load":
        return Load(how(self.cpu, other.cpu), how(self.memory, other.memory), how(self.pods, other.pods))

    def rounded(self) -> "Load":
        return Load(*map(round, self.parts))

    def over(self, unit: "Load") -> dict[str, float]:
        """How many of `unit` this is, for each resource that `unit` has. Rounded, so that 3.0000000001 is 3."""
        pairs = zip(RESOURCES, self.parts, unit.parts, strict=True)
        return {resource: round(mine / theirs, 9) for resource, mine, theirs in pairs if theirs}
