"""The watcher: keeps a cache of the cluster, and marks a row due when a dry run says that a reconcile would act.

Our own writes come back as events too. `own_writes` recognises most, and the rest leave nothing to do. The watcher
only makes things quick: the drift check finds whatever it misses, and two watchers at once do no harm.

A new CR has no objects whose events would have to settle. It starts a round at once, or in a rush joins the next one.
"""

import itertools
import logging
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from datetime import timedelta

from django.db import close_old_connections
from django.db.models import Q
from django.utils import timezone

from core import liveness
from core.errors import Fault
from core.kube import kinds, metadata, own_writes
from core.kube.cache import ClusterCache
from core.kube.client import Client
from core.kube.kinds import Kind, Object, annotations_of, name_of, namespace_of
from core.kube.metadata import Owner
from core.kube.watch import ListWatch
from core.metrics import recording
from core.sync import checkpoint, cr_adoption, drift, pod_watch, queue, quota_usage, reconcilers
from core.sync.addon_watch import AddonWatch
from core.sync.cr_sync import read_crd_uid
from core.sync.models import Heartbeat
from core.sync.reconcilers import NamespaceReconciler, ResourceReconciler

logger = logging.getLogger(__name__)

SETTLE_SECONDS = 0.5  # lets the events of one reconcile arrive, on their separate streams, before it is judged
COUNT_SECONDS = 2  # many quotas' counts are stored this seldom, since a new one changes several times
RETRY_SECONDS = 2
HEARTBEAT_SECONDS = 10
TAKEOVERS = 10  # in one round, since each takes some twenty requests and all else waits meanwhile
ADOPTIONS = 100  # in one transaction, since edits wait meanwhile
RUSH = 4  # so many new CRs within a second are bulk work


class Watcher:
    def __init__(self) -> None:
        self.client = Client()
        self.cache = ClusterCache()
        self.stopping = threading.Event()
        self.addon_watches = [AddonWatch(reconciler, self.stopping) for reconciler in reconcilers.registered()]
        self._listeners = [make() for make in pod_watch.listeners]
        watched = drift.cached_kinds() | {kinds.EVENT: quota_usage.REFUSALS}
        self._cache_watches = [_CacheListWatch(self, kind, query) for kind, query in watched.items()]
        self._watches = [
            *self._cache_watches,
            pod_watch.PodWatch([*self.addon_watches, *self._listeners], self.stopping),
            *(watch for addon_watch in self.addon_watches for watch in addon_watch.watches),
        ]
        self._owner_kinds = {reconciler.kind: reconciler.model.kind for reconciler in reconcilers.of_resources()}
        self._takeovers: dict[Owner, None] = {}  # waiting to be taken over from CrownLabs, in order
        self._arrived = threading.Event()  # a new CR waits
        self._lock = threading.Lock()  # guards all below
        self._arrivals: deque[float] = deque(maxlen=RUSH)  # of the latest new CRs
        self._to_check: dict[Owner, float] = {}  # who to look at, and from when
        self._edited: set[Owner] = set()
        self._quotas: set[tuple[str, str]] = set()
        self._counted_at = 0.0
        self._refusals: dict[str, Object] = {}
        self.check_everyone = False

    @property
    def _untried(self) -> bool:
        return not all(watch.tried for watch in self._cache_watches)

    def start(self) -> None:
        for watch in self._watches:
            watch.start()

    def run(self) -> None:
        self.start()
        beaten = slowest = 0.0
        while not self.stopping.is_set():
            self._arrived.wait(SETTLE_SECONDS / 2)
            self._arrived.clear()
            liveness.touch()
            try:
                if time.monotonic() - beaten > HEARTBEAT_SECONDS and not self._untried:
                    close_old_connections()
                    Heartbeat.beat(
                        "watcher", " ".join(dict.fromkeys(item.error for item in self._watches if item.error))
                    )
                    recording.store(recording.WATCHER_LAG, SETTLE_SECONDS + slowest)
                    recording.flush()
                    beaten, slowest = time.monotonic(), 0.0
                started = time.monotonic()
                self.check()
                slowest = max(slowest, time.monotonic() - started)
            except Exception:
                logger.exception("The watcher will look at everything again")
                close_old_connections()
                self.check_everyone = True
                self.stopping.wait(RETRY_SECONDS)
        for listener in self._listeners:
            listener.finish()

    def see(self, kind: Kind, item: Object, *, deleted: bool) -> None:
        key = (namespace_of(item), name_of(item))
        if kind is kinds.EVENT:
            if not deleted:
                with self._lock:
                    self._refusals[item["metadata"]["uid"]] = item
            return
        written_by, own_fields = own_writes.writers(item), own_writes.own_fields(item)
        previous = self.cache.drop(kind, *key) if deleted else self.cache.put(kind, item)
        if kind is kinds.RESOURCE_QUOTA:
            with self._lock:
                self._quotas.add(key)
        is_own_write = not deleted and own_writes.is_own_write(written_by, previous, item)
        if kind in self._owner_kinds and not deleted:
            is_own_write = is_own_write or own_writes.is_own_change(own_fields, previous, item)
        if is_own_write and not (_was_edited_by_others(previous, item) or self._is_outside_own_namespace(kind, item)):
            return
        if kind in self._owner_kinds:
            owner = Owner(self._owner_kinds[kind], name_of(item))
            if previous or deleted or self._untried or not cr_adoption.looks_new(item):
                self._check_soon([owner])
            else:
                self._note_arrival(owner)
            if previous and (deleted or _was_edited_by_others(previous, item)):
                with self._lock:
                    self._edited.add(owner)
        else:
            self._check_soon(filter(None, (Owner.of(version) for version in (item, previous) if version)))

    def _note_arrival(self, owner: Owner) -> None:
        self._check_soon([owner], delay=0)
        with self._lock:
            self._arrivals.append(time.monotonic())
        if not self._is_rush():
            self._arrived.set()

    def _is_rush(self) -> bool:
        with self._lock:
            return len(self._arrivals) == RUSH and time.monotonic() - self._arrivals[0] < 1

    def _is_outside_own_namespace(self, kind: Kind, item: Object) -> bool:
        """Rights outside their owner's namespaces are revoked by a cached list, which can miss one just granted."""
        if kind is kinds.ROLE_BINDING and (home := self.cache.get(kinds.NAMESPACE, namespace_of(item))):
            return Owner.of(home) != Owner.of(item)
        return kind is kinds.SERVICE_ACCOUNT

    def _check_soon(self, owners: Iterable[Owner], delay: float = SETTLE_SECONDS) -> None:
        with self._lock:
            for owner in owners:
                self._to_check.setdefault(owner, time.monotonic() + delay)

    def check(self) -> None:
        for listener in (*self.addon_watches, *self._listeners):
            listener.deliver()
        if self._untried:
            return
        if self.check_everyone:
            self.check_everyone = False
            with suppress(Fault):  # the drift check reports it
                checkpoint.compare(self.client)
            self._check_soon(drift.everyone(self.cache))
        with self._lock:
            now = time.monotonic()
            owners = {owner for owner, since in self._to_check.items() if since <= now}
            for owner in owners:
                del self._to_check[owner]
            edited, self._edited = self._edited, set()
            quotas: set[tuple[str, str]] = set()
            if len(self._quotas) <= drift.FEW or now > self._counted_at + COUNT_SECONDS:
                quotas, self._quotas, self._counted_at = self._quotas, set(), now
            refusals, self._refusals = self._refusals, {}
        if len(edited) <= drift.FEW:
            _hurry(edited)
        quota_usage.record_quotas(self.cache, quotas)
        quota_usage.record_refusals(refusals.values())
        for reconciler in reconcilers.of_resources():
            of_kind = {owner for owner in owners if owner.kind == reconciler.model.kind}
            if rest := of_kind - self._adopt_new(reconciler, of_kind):
                self._inspect(rest)
        for other in reconcilers.of_namespaces():  # last, since their rows may name what was just adopted
            if of_kind := {owner for owner in owners if owner.kind == other.model.kind}:
                self._inspect_namespaces(other, of_kind)
        if takeovers := list(itertools.islice(self._takeovers, TAKEOVERS)):
            for owner in takeovers:
                del self._takeovers[owner]
            self._act(list(drift.inspect(self.cache, takeovers)))

    def _adopt_new(self, reconciler: ResourceReconciler, owners: set[Owner]) -> set[Owner]:
        """Returns those that got their rows. The others take the long way, one by one, which also words refusals."""
        cached = (self.cache.get(reconciler.kind, one.name) for one in owners if not self.cache.inherited(one))
        crs = sorted((cr for cr in cached if cr and cr_adoption.looks_new(cr)), key=name_of)
        names: set[str] = set()
        try:
            crd_uid = read_crd_uid(self.client, reconciler) if crs else ""
            with queue.all_in_bulk() if len(crs) >= RUSH or self._is_rush() else nullcontext():
                for start in range(0, len(crs), ADOPTIONS):
                    names |= cr_adoption.adopt_new(reconciler, crs[start : start + ADOPTIONS], crd_uid)
        except Exception as error:  # one CR that we cannot handle must hold up nobody else
            logger.warning("Will adopt new CRs one by one: %s", error, exc_info=not isinstance(error, Fault))
        adopted = {Owner(reconciler.model.kind, name) for name in names}
        # A first reconcile does not look for what is left from a lost database.
        left = (*drift.KEPT, kinds.ROLE_BINDING)
        self._check_soon([owner for owner in adopted if any(self.cache.owned(kind, owner) for kind in left)])
        return adopted

    def _inspect(self, owners: set[Owner]) -> None:
        # A reconcile that is running may have read before the change, so its row is judged when it is over.
        busy = _busy(owners)
        self._check_soon(busy)
        found = list(drift.inspect(self.cache, owners - busy - self._takeovers.keys()))
        self._takeovers |= dict.fromkeys(one.owner for one in found if one.inherited is not None)
        self._act([one for one in found if one.inherited is None])

    def _inspect_namespaces(self, reconciler: NamespaceReconciler, owners: set[Owner]) -> None:
        names = reconciler.model.objects.filter(_is_busy()).values_list(reconciler.owner_field, flat=True)
        busy = owners & {Owner(reconciler.model.kind, name) for name in names}
        self._check_soon(busy)
        found = list(drift.inspect_namespaces(self.cache, owners - busy))
        self._check_soon(drift.act_on_namespaces(self.client, found), RETRY_SECONDS * 5)

    def _act(self, findings: list[drift.Drift]) -> None:
        with queue.all_in_bulk() if len(findings) > drift.FEW else nullcontext():  # adoptions too, as of an export
            failed = drift.act(self.client, findings)
        self._check_soon(failed, RETRY_SECONDS * 5)


class _CacheListWatch(ListWatch):
    def __init__(self, watcher: Watcher, kind: Kind, query: dict[str, str]) -> None:
        super().__init__(kind, query, watcher.stopping, drift.scope(kind))
        self.watcher = watcher
        self._addon_watches = [one for one in watcher.addon_watches if kind in one.cached]

    def catch_up(self) -> str:
        gone = set(self.watcher.cache.keys(self.kind))
        for number, page in enumerate(self.client.pages(self.kind, self.namespace, **self.query)):
            for addon_watch in self._addon_watches if number == 0 else ():
                addon_watch.resync_at = 0  # the first page fixes the version from which changes will follow
            for item in page["items"]:
                gone.discard((namespace_of(item), name_of(item)))
                self.watcher.see(self.kind, item, deleted=False)
        for namespace, name in gone:
            self.watcher.see(self.kind, self.kind.new(name, namespace), deleted=True)
        if self.kind is not kinds.EVENT:
            self.watcher.check_everyone = True  # a row whose objects are all missing causes no event
        return page["metadata"]["resourceVersion"]

    def see(self, item: Object, *, deleted: bool) -> None:
        self.watcher.see(self.kind, item, deleted=deleted)
        for addon_watch in self._addon_watches:
            addon_watch.post(self.kind, item, deleted=deleted)


def _was_edited_by_others(before: Object | None, after: Object) -> bool:
    """We never change a CR's spec without stamping a new serial."""
    if before is None:
        return False
    generations = {item["metadata"].get("generation") for item in (before, after)}
    return len(generations) > 1 and len({annotations_of(item).get(metadata.SERIAL) for item in (before, after)}) == 1


def _hurry(owners: set[Owner]) -> None:
    """A `kubectl` edit is someone's own edit too, so its row does not go on waiting behind bulk work."""
    for reconciler in reconcilers.of_resources():
        if names := [owner.name for owner in owners if owner.kind == reconciler.model.kind]:
            queue.mark_due(reconciler.model.objects.filter(name__in=names, urgent=False).exclude(due_at=None))


def _is_busy() -> Q:
    now = timezone.now()
    return Q(due_at__lte=now) | Q(synced_at__gt=now - timedelta(seconds=SETTLE_SECONDS))


def _busy(owners: set[Owner]) -> set[Owner]:
    busy = _is_busy()
    if len(owners) <= 500:
        busy &= Q(name__in=[owner.name for owner in owners])
    return owners & {
        Owner(reconciler.model.kind, name)
        for reconciler in reconcilers.of_resources()
        for name in reconciler.model.objects.filter(busy).values_list("name", flat=True)
    }
