"""The watcher's one watch on pods. It keeps nothing: each listener takes what it needs."""

import logging
import threading
from collections.abc import Callable, Sequence

from core.kube.kinds import POD, Object, key_of
from core.kube.rest import KubeError
from core.kube.watch import ListWatch

logger = logging.getLogger(__name__)

FORBIDDEN_SECONDS = 60


class PodListener:
    """All but `deliver` run in the watch's thread."""

    def forget_pods(self) -> None:
        """Changes may have been missed. Every pod is about to be seen again."""

    def see_pod(self, pod: Object, *, deleted: bool) -> None:
        return

    def listed_pods(self) -> None:
        """Every pod has been seen, and changes follow."""

    def heard(self) -> None:
        """The API server has shown that the watch is alive."""

    def deliver(self) -> None:
        """In each of the watcher's rounds, where the database may be used."""

    def finish(self) -> None:
        """After the last round."""


listeners: list[Callable[[], PodListener]] = []  # each watcher makes its own


class PodWatch(ListWatch):
    seconds = 30  # so that a quiet cluster is heard from as often

    def __init__(self, listeners: Sequence[PodListener], stopping: threading.Event) -> None:
        super().__init__(POD, {}, stopping)
        self.listeners = listeners

    def catch_up(self) -> str:
        for listener in self.listeners:
            listener.forget_pods()
        for page in self.client.pages(POD):
            for item in page["items"]:
                self.see(item, deleted=False)
        for listener in self.listeners:
            listener.listed_pods()
        return page["metadata"]["resourceVersion"]

    def see(self, item: Object, *, deleted: bool) -> None:
        for listener in self.listeners:
            try:
                listener.see_pod(item, deleted=deleted)
            except Exception:  # one pod must not end the watch for every listener
                logger.exception("Skipped pod %s", key_of(item))

    def heard(self) -> None:
        for listener in self.listeners:
            listener.heard()

    def _pause_after(self, error: Exception) -> float:
        """An account that may list but not watch would otherwise read all pods every few seconds."""
        pause = super()._pause_after(error)
        return max(pause, FORBIDDEN_SECONDS) if isinstance(error, KubeError) and error.status == 403 else pause
