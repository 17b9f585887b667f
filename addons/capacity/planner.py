"""How many nodes a demand needs. Pure, and it knows no cloud."""

import math
from dataclasses import dataclass

from addons.capacity.load import Load


@dataclass(frozen=True)
class Need:
    """The nodes that one demand takes, by resource."""

    demand: Load
    by_resource: dict[str, int]

    @classmethod
    def of(cls, demand: Load, node: Load) -> "Need":
        return cls(demand, {resource: math.ceil(count) for resource, count in demand.over(node).items()})

    @property
    def nodes(self) -> int:
        return max(self.by_resource.values())


@dataclass(frozen=True)
class Recommendation:
    node: Load
    steady: Need  # usage and booked pools
    busy: Need  # the part of the promised quota that is in use at once
    cap: int

    @property
    def minimum(self) -> int:
        """At least one: not every provider can scale from zero."""
        return min(max(self.steady.nodes, 1), self.cap)

    @property
    def maximum(self) -> int:
        return min(max(self.busy.nodes, self.minimum), self.cap)

    @property
    def by_resource(self) -> list[tuple[str, int, int]]:
        return [
            (resource, nodes, self.busy.by_resource[resource]) for resource, nodes in self.steady.by_resource.items()
        ]

    @property
    def uncapped(self) -> int:
        return max(self.steady.nodes, self.busy.nodes)

    @property
    def capped(self) -> bool:
        return self.uncapped > self.cap


def recommend(
    *, node: Load, needed: Load, promised: Load, concurrency: int, cap: int, overhead: Load, elsewhere: Load
) -> Recommendation:
    """`node` is what one node offers, and `concurrency` a percentage.

    `overhead` runs whatever the courses do, and `elsewhere` is what the nodes outside this plan offer.
    """
    steady, busy = (Need.of(demand + overhead - elsewhere, node) for demand in (needed, promised * (concurrency / 100)))
    return Recommendation(node, steady, busy, cap)
