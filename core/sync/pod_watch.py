"""The watcher's one watch on pods. It keeps nothing: each listener takes what it needs."""

import threading
from collections.abc import Callable, Sequence

from core.kube.kinds import POD, Object
from core.kube.watch import ListWatch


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
            listener.see_pod(item, deleted=deleted)

    def heard(self) -> None:
        for listener in self.listeners:
            listener.heard()
