"""How many servers a pool starts or removes in one reconcile, and which."""

from collections.abc import Sequence
from dataclasses import dataclass

PENDING, INITIALIZING, STANDING_BY, ACTIVE = "", "Initializing", "StandingBy", "Active"
CRASHED, COMPLETED = "Crashed", "GameCompleted"
WARM = (PENDING, INITIALIZING, STANDING_BY)  # in the order of removal
BATCH = 20


@dataclass(frozen=True)
class ScalingStep:
    remove: list[int]  # places in the list of states
    create: int
    more: bool  # the batch size left something for the next reconcile


def step(states: Sequence[str], standing_by: int, most: int) -> ScalingStep:
    """`states` holds one entry for each server that is staying so far."""
    warm = sorted((place for place, state in enumerate(states) if state in WARM), key=lambda p: WARM.index(states[p]))
    wanted = max(0, min(standing_by, most - states.count(ACTIVE)))
    surplus = len(warm) - wanted
    return ScalingStep(warm[: min(max(surplus, 0), BATCH)], min(max(-surplus, 0), BATCH), abs(surplus) > BATCH)


def is_unhealthy(crashes: int, threshold: int | None) -> bool:
    return threshold is not None and crashes >= threshold
