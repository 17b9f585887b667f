"""The watcher's service to add-ons: it follows their kinds, and hands each change to their reconcilers."""

import logging
import re
import threading
import time

from core.errors import Fault
from core.kube.client import Client
from core.kube.kinds import POD, Kind, Object, labels_of, name_of, namespace_of, uid_of
from core.kube.watch import ListWatch
from core.sync import drift
from core.sync.pod_watch import PodListener
from core.sync.reconcilers import Reconciler

logger = logging.getLogger(__name__)

RETRY_SECONDS = 10
_KEY = re.compile(r"[-\w./]+")


class AddonWatch(PodListener):
    """What the watcher follows anyway is not watched again: its cache's lists, and pods by a label's key alone."""

    def __init__(self, reconciler: Reconciler, stopping: threading.Event) -> None:
        self.reconciler = reconciler
        watched = dict(reconciler.watched())
        is_shared = list(watched.get(POD, ())) == ["labelSelector"] and _KEY.fullmatch(watched[POD]["labelSelector"])
        self._pod_label = watched.pop(POD)["labelSelector"] if is_shared else ""
        self._pods: dict[str, str] = {}  # that label's value, by uid
        self._is_listing = False
        cached = drift.cached_kinds()
        self.cached = {kind for kind, query in watched.items() if cached.get(kind) == query and not drift.scope(kind)}
        self.watches = [_AddonListWatch(self, *one, stopping) for one in watched.items() if one[0] not in self.cached]
        self.resync_at: float | None = None
        self._lock = threading.Lock()
        self._changes: dict[tuple[Kind, str, str], tuple[Kind, Object, bool]] = {}  # the latest of each object

    def post(self, kind: Kind, item: Object, *, deleted: bool) -> None:
        with self._lock:
            self._changes[kind, namespace_of(item), name_of(item)] = (kind, item, deleted)

    def forget_pods(self) -> None:
        self._pods, self._is_listing = {}, True

    def see_pod(self, pod: Object, *, deleted: bool) -> None:
        """As under a label selector, a pod that loses the label is deleted, and is last seen with it."""
        before, value = self._pods.pop(uid_of(pod), None), labels_of(pod).get(self._pod_label)
        if value is not None:
            if not deleted:
                self._pods[uid_of(pod)] = value
            if not self._is_listing:
                self.post(POD, pod, deleted=deleted)
        elif before is not None:
            self.post(POD, pod | {"metadata": pod["metadata"] | {"labels": {self._pod_label: before}}}, deleted=True)

    def listed_pods(self) -> None:
        self._is_listing = False
        if self._pod_label:
            self.resync_at = 0

    def deliver(self) -> None:
        with self._lock:
            changes, self._changes = self._changes, {}
        try:
            if self.resync_at is not None and self.resync_at <= time.monotonic():
                self.resync_at = None
                self.reconciler.resync(Client())
            if changes:
                self.reconciler.notice_all(list(changes.values()))
        except Exception as error:  # an add-on's trouble holds up no tenant
            kind_name = self.reconciler.model.kind
            logger.warning("Will look at every %s again: %s", kind_name, error, exc_info=not isinstance(error, Fault))
            self.resync_at = time.monotonic() + RETRY_SECONDS


class _AddonListWatch(ListWatch):
    optional = True

    def __init__(self, addon_watch: AddonWatch, kind: Kind, query: dict[str, str], stopping: threading.Event) -> None:
        super().__init__(kind, query, stopping)
        self.addon_watch = addon_watch

    def catch_up(self) -> str:
        page = self.client.request("GET", self.kind.path(), query={**self.query, "limit": "1"})
        self.addon_watch.resync_at = 0
        return page["metadata"]["resourceVersion"]

    def see(self, item: Object, *, deleted: bool) -> None:
        self.addon_watch.post(self.kind, item, deleted=deleted)
