"""Does a lab of N students fit? Pure."""

import math
from dataclasses import dataclass

from addons.capacity.load import Load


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

    @property
    def fits(self) -> bool:
        return self.students <= self.seats

    @property
    def wanted(self) -> Load:
        return self.seat * self.students


def judge(*, students: int, seat: Load, rooms: list[Load], taken: Load, node: Load | None) -> Fit:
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
