"""What the nodes offer, as last read."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.conf import settings
from django.utils import timezone

from addons.capacity.load import Load
from addons.capacity.models import Census, Node


def typical(nodes: list[Node]) -> Load | None:
    """What the most common kind of node offers. Of equally common ones, the smallest."""
    counts = Counter(node.offer for node in nodes if all(node.offer.parts))
    return min(counts, key=lambda offer: (-counts[offer], offer.parts), default=None)


@dataclass(frozen=True)
class Supply:
    census: Census
    nodes: list[Node]

    @classmethod
    def read(cls) -> "Supply":
        return cls(Census.latest(), list(Node.objects.all()))

    @property
    def stale(self) -> bool:
        patience = timedelta(seconds=3 * (settings.PORTAL_CAPACITY_SECONDS + settings.PORTAL_HOUSEKEEPING_SECONDS))
        return self.census.at is not None and timezone.now() - self.census.at > patience

    @cached_property
    def usable(self) -> list[Node]:
        return [node for node in self.nodes if not node.obstacle]

    @cached_property
    def allocatable(self) -> Load:
        return Load.total(node.size for node in self.usable)

    @cached_property
    def room(self) -> Load:
        return Load.total(node.room for node in self.usable)

    @property
    def others(self) -> Load:
        """Requested by pods outside the portal's namespaces."""
        return self.allocatable - self.room

    @property
    def overhead(self) -> Load:
        """The part of `others` that does not grow with the number of nodes."""
        return Load.total(node.offer for node in self.usable) - self.room
