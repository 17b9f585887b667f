import time

from core.errors import Fault


class Pause:
    """Leaves a server alone for a while, so that a dead or busy one does not cost every caller its own time-out."""

    def __init__(self) -> None:
        self.cause = Fault("")
        self._until = 0.0

    def start(self, seconds: float, cause: Fault | None = None) -> None:
        self._until, self.cause = max(self._until, time.monotonic() + seconds), cause or self.cause

    @property
    def seconds_left(self) -> float:
        return max(0, self._until - time.monotonic())
