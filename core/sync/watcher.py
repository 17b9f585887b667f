"""The watcher: keeps a mirror of the cluster, and marks a row due when a rehearsal says that a pass would act.

Our own writes come back as events too. Most are known by sight, and the rest leave nothing to do. It is only a speed-
up: the full pass finds whatever it misses, and two watchers at once do no harm.
"""

import itertools
import logging
import threading
import time
from collections.abc import Iterable
from datetime import timedelta

from django.db import close_old_connections
from django.db.models import Q
from django.utils import timezone

from core import pulse
from core.kube import echoes, kinds, marks
from core.kube.client import Client
from core.kube.follower import Follower
from core.kube.kinds import Kind, Object, annotations_of, name_of, namespace_of
from core.kube.marks import Owner
from core.kube.mirror import Mirror
from core.sync import controllers, queue, reconcilers, survey, usage
from core.sync.models import Heartbeat
from core.sync.relay import Relay
from core.tallies import recording

logger = logging.getLogger(__name__)

SETTLE_SECONDS = 0.5  # lets the events of one pass arrive, on their separate streams, before it is judged
COUNT_SECONDS = 2  # many quotas' counts are stored this seldom, since a new one changes several times
RETRY_SECONDS = 2
HEARTBEAT_SECONDS = 10
TAKEOVERS = 10  # in one round, since each takes some twenty requests and all else waits meanwhile


class Watcher:
    def __init__(self) -> None:
        self.client = Client()
        self.mirror = Mirror()
        self.stopping = threading.Event()
        self._relays = [Relay(reconciler, self.stopping) for reconciler in reconcilers.registered()]
        followed = survey.mirrored() | {kinds.EVENT: usage.REFUSALS}
        self._feeds = [_Feed(self, kind, query) for kind, query in followed.items()]
        self._followers = [*self._feeds, *(follower for relay in self._relays for follower in relay.followers)]
        self._owner_kinds = {controller.kind: controller.model.kind for controller in controllers.registered()}
        self._heirs: dict[Owner, None] = {}  # waiting to be taken over from CrownLabs, in order
        self._lock = threading.Lock()  # guards all below
        self._suspects: dict[Owner, float] = {}  # who to look at, and from when
        self._edited: set[Owner] = set()
        self._quotas: set[tuple[str, str]] = set()
        self._counted_at = 0.0
        self._refusals: dict[str, Object] = {}
        self.check_everyone = False

    @property
    def _untried(self) -> bool:
        return not all(feed.tried for feed in self._feeds)

    def start(self) -> None:
        for follower in self._followers:
            follower.start()

    def run(self) -> None:
        self.start()
        beaten = slowest = 0.0
        while not self.stopping.wait(SETTLE_SECONDS / 2):
            pulse.give()
            try:
                if time.monotonic() - beaten > HEARTBEAT_SECONDS and not self._untried:
                    close_old_connections()
                    Heartbeat.beat(
                        "watcher", " ".join(dict.fromkeys(item.error for item in self._followers if item.error))
                    )
                    recording.store(recording.WATCHER_LAG, SETTLE_SECONDS + slowest)
                    recording.flush()
                    beaten, slowest = time.monotonic(), 0.0
                started = time.monotonic()
                self.judge()
                slowest = max(slowest, time.monotonic() - started)
            except Exception:
                logger.exception("The watcher will look at everything again")
                close_old_connections()
                self.check_everyone = True
                self.stopping.wait(RETRY_SECONDS)

    def see(self, kind: Kind, item: Object, *, deleted: bool) -> None:
        key = (namespace_of(item), name_of(item))
        if kind is kinds.EVENT:
            if not deleted:
                with self._lock:
                    self._refusals[item["metadata"]["uid"]] = item
            return
        written_by = echoes.writers(item)
        previous = self.mirror.drop(kind, *key) if deleted else self.mirror.put(kind, item)
        if kind is kinds.RESOURCE_QUOTA:
            with self._lock:
                self._quotas.add(key)
        is_echo = not deleted and echoes.is_echo(written_by, previous, item)
        if is_echo and not _was_edited_by_others(previous, item) and not self._is_lodger(kind, item):
            return
        if kind in self._owner_kinds:
            owner = Owner(self._owner_kinds[kind], name_of(item))
            self._suspect([owner])
            if previous and (deleted or _was_edited_by_others(previous, item)):
                with self._lock:
                    self._edited.add(owner)
        else:
            self._suspect(filter(None, (Owner.of(version) for version in (item, previous) if version)))

    def _is_lodger(self, kind: Kind, item: Object) -> bool:
        """Rights outside their owner's namespaces are revoked by a cached list, which can miss one just granted."""
        if kind is kinds.ROLE_BINDING and (home := self.mirror.get(kinds.NAMESPACE, namespace_of(item))):
            return Owner.of(home) != Owner.of(item)
        return kind is kinds.SERVICE_ACCOUNT

    def _suspect(self, owners: Iterable[Owner], delay: float = SETTLE_SECONDS) -> None:
        with self._lock:
            for owner in owners:
                self._suspects.setdefault(owner, time.monotonic() + delay)

    def judge(self) -> None:
        for relay in self._relays:
            relay.deliver()
        if self._untried:
            return
        if self.check_everyone:
            self.check_everyone = False
            self._suspect(survey.everyone(self.mirror))
        with self._lock:
            now = time.monotonic()
            owners = {owner for owner, since in self._suspects.items() if since <= now}
            for owner in owners:
                del self._suspects[owner]
            edited, self._edited = self._edited, set()
            quotas: set[tuple[str, str]] = set()
            if len(self._quotas) <= survey.FEW or now > self._counted_at + COUNT_SECONDS:
                quotas, self._quotas, self._counted_at = self._quotas, set(), now
            refusals, self._refusals = self._refusals, {}
        if len(edited) <= survey.FEW:
            _hurry(edited)
        usage.record_quotas(self.mirror, quotas)
        usage.record_refusals(refusals.values())
        if owners:
            # A pass that is running may have read before the change, so its row is judged when it is over.
            busy = _busy(owners)
            self._suspect(busy)
            found = list(survey.inspect(self.mirror, owners - busy - self._heirs.keys()))
            self._heirs |= dict.fromkeys(one.owner for one in found if one.heirlooms is not None)
            self._act([one for one in found if one.heirlooms is None])
        if heirs := list(itertools.islice(self._heirs, TAKEOVERS)):
            for owner in heirs:
                del self._heirs[owner]
            self._act(list(survey.inspect(self.mirror, heirs)))

    def _act(self, findings: list[survey.Finding]) -> None:
        self._suspect(survey.act(self.client, findings), RETRY_SECONDS * 5)


class _Feed(Follower):
    def __init__(self, watcher: Watcher, kind: Kind, query: dict[str, str]) -> None:
        super().__init__(kind, query, watcher.stopping, survey.scope(kind))
        self.watcher = watcher

    def catch_up(self) -> str:
        gone = set(self.watcher.mirror.keys(self.kind))
        for page in self.client.pages(self.kind, self.namespace, **self.query):
            for item in page["items"]:
                gone.discard((namespace_of(item), name_of(item)))
                self.see(item, deleted=False)
        for namespace, name in gone:
            self.see(self.kind.new(name, namespace), deleted=True)
        if self.kind is not kinds.EVENT:
            self.watcher.check_everyone = True  # a row whose objects are all missing causes no event
        return page["metadata"]["resourceVersion"]

    def see(self, item: Object, *, deleted: bool) -> None:
        self.watcher.see(self.kind, item, deleted=deleted)


def _was_edited_by_others(before: Object | None, after: Object) -> bool:
    """We never change a CR's spec without stamping a new serial."""
    if before is None:
        return False
    generations = {item["metadata"].get("generation") for item in (before, after)}
    return len(generations) > 1 and len({annotations_of(item).get(marks.SERIAL) for item in (before, after)}) == 1


def _hurry(owners: set[Owner]) -> None:
    """A `kubectl` edit is someone's own edit too, so its row does not go on waiting behind bulk work."""
    for controller in controllers.registered():
        if names := [owner.name for owner in owners if owner.kind == controller.model.kind]:
            queue.mark_due(controller.model.objects.filter(name__in=names, urgent=False).exclude(due_at=None))


def _busy(owners: set[Owner]) -> set[Owner]:
    now = timezone.now()
    busy = Q(due_at__lte=now) | Q(synced_at__gt=now - timedelta(seconds=SETTLE_SECONDS))
    if len(owners) <= 500:
        busy &= Q(name__in=[owner.name for owner in owners])
    return owners & {
        Owner(controller.model.kind, name)
        for controller in controllers.registered()
        for name in controller.model.objects.filter(busy).values_list("name", flat=True)
    }
