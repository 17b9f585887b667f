"""What add-ons destroy when access ends. Every page that asks before it ends someone's access shows these sentences."""

from collections.abc import Callable, Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class AccessEnd:
    workspace: str | None  # None: in every workspace
    tenants: Collection[str] | None  # by name; None: everyone's
    later: bool  # on a date to come, so what is held today says little


class Loss(str):
    """A sentence that templates set in bold, where it stands among effects that can be undone."""

    for_good = True


sources: list[Callable[[AccessEnd], list[str]]] = []


def of(*, workspace: str | None = None, tenants: Collection[str] | None = None, later: bool = False) -> list[str]:
    return [Loss(sentence) for source in sources for sentence in source(AccessEnd(workspace, tenants, later))]
