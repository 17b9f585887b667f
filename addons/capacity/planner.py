"""Whether a lab fits, and how many nodes a demand needs. Pure, and it knows no cloud."""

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


def _seats(room: Load, seat: Load) -> int:
    return math.floor(min(room.over(seat).values()))


@dataclass(frozen=True)
class Fit:
    students: int
    seat: Load  # what one student takes, all on one node
    free: Load
    seats: int
    limit: str  # the resource that runs out first, or `nodes` if there is room in total but not in whole seats
    more_nodes: int | None  # of the usual size; None if such nodes would not help
    other: tuple[tuple[str, int, int], ...] = ()  # for a GPU or the like: its name, what is wanted and what is free
    problems: tuple[str, ...] = ()  # what stands in the way beside a lack of room, as sentences

    @property
    def fits(self) -> bool:
        return self.students <= self.seats

    @property
    def wanted(self) -> Load:
        return self.seat * self.students


def check_fit(*, students: int, seat: Load, rooms: list[Load], taken: Load, node: Load | None) -> Fit:
    """`rooms` is each node's room, `taken` what the rest of the portal needs of it, and `node` what a new one adds."""
    room = Load.total(rooms)
    free, whole = room - taken, sum(_seats(one, seat) for one in rooms)
    shares = free.over(seat)
    limit = min(shares, key=shares.__getitem__) if _seats(free, seat) <= whole else "nodes"
    more = None
    if node and _seats(node, seat):
        lacking = (taken + seat * students - room).over(node)
        more = math.ceil(max(*lacking.values(), (students - whole) / _seats(node, seat), 0))
    return Fit(students, seat, free, min(_seats(free, seat), whole), limit, more)
