"""Following one kind of object: list, then watch, and list again whenever the watch cannot go on."""

import logging
import threading
import time
from abc import ABC, abstractmethod

from core.errors import Fault
from core.kube.client import Client
from core.kube.kinds import Kind, Object
from core.kube.rest import WATCH_SECONDS, KubeError

logger = logging.getLogger(__name__)

RETRY_SECONDS = 2
UNSERVED_SECONDS = 15


class ListWatch(ABC):
    """Runs in a thread of its own, which never uses the database."""

    optional = False  # whether it is no fault that the cluster does not serve this kind
    seconds = WATCH_SECONDS  # then the server ends the stream, and the next goes on from there

    def __init__(self, kind: Kind, query: dict[str, str], stopping: threading.Event, namespace: str = "") -> None:
        self.kind, self.query, self.namespace, self.stopping = kind, query, namespace, stopping
        self.client = Client()
        self.error = ""
        self.tried = False

    @abstractmethod
    def catch_up(self) -> str:
        """Deal with what is there now, and return the version to watch from."""

    @abstractmethod
    def see(self, item: Object, *, deleted: bool) -> None: ...

    def heard(self) -> None:
        """After each event and bookmark, and after a stream that has lasted its whole time."""
        return

    def start(self) -> None:
        threading.Thread(target=self._run, name=self.kind.plural, daemon=True).start()

    def _run(self) -> None:
        while not self.stopping.is_set():
            try:
                version = self.catch_up()
                self.error, self.tried = "", True
                self._watch(version)
            except Exception as error:
                self.stopping.wait(self._pause_after(error))

    def _watch(self, version: str) -> None:
        query = self.query | {"timeoutSeconds": str(self.seconds)}
        while not self.stopping.is_set():
            ends_at = time.monotonic() + self.seconds
            for change, item in self.client.watch(self.kind, self.namespace, version, **query):
                if self.stopping.is_set():
                    return
                version = item["metadata"]["resourceVersion"]
                if change != "BOOKMARK":
                    self.see(item, deleted=change == "DELETED")
                self.heard()
            if time.monotonic() >= ends_at:
                self.heard()
            self.stopping.wait(0.1)

    def _pause_after(self, error: Exception) -> float:
        status = error.status if isinstance(error, KubeError) else None
        if status == 410:
            logger.info("The watch on %s expired; listing again", self.kind.plural)
            return 0.1
        if status == 404 and self.optional:
            self.error, self.tried = "", True
            return UNSERVED_SECONDS
        if self.error != str(error):
            logger.warning("Cannot follow %s: %s", self.kind.plural, error, exc_info=not isinstance(error, Fault))
        self.error, self.tried = str(error), True
        return max(RETRY_SECONDS, getattr(error, "retry_after", 0))
