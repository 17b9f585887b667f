"""The watcher: keeps a mirror of the cluster, and marks a row due when a rehearsal says that a pass would act.

Our own writes come back as events too, but leave nothing to do, so they end here. It is only a speed-up: the full
pass finds whatever it misses, and two watchers at once do no harm.
"""

import logging
import threading
import time
from collections.abc import Iterable
from datetime import timedelta

from django.db import close_old_connections
from django.db.models import Q
from django.utils import timezone

from core.errors import Fault
from core.kube import kinds, marks
from core.kube.client import Client, KubeError
from core.kube.kinds import Kind, Object, annotations_of, name_of, namespace_of
from core.kube.marks import Owner
from core.kube.mirror import Mirror
from core.sync import controllers, queue, survey, usage
from core.sync.models import Heartbeat

logger = logging.getLogger(__name__)

SETTLE_SECONDS = 0.5  # lets the events of one pass arrive, on their separate streams, before it is judged
RETRY_SECONDS = 2
HEARTBEAT_SECONDS = 10


class Watcher:
    def __init__(self) -> None:
        self.client = Client()
        self.mirror = Mirror()
        self.stopping = threading.Event()
        self._kinds = survey.mirrored() | {kinds.EVENT: usage.REFUSALS}
        self._owner_kinds = {controller.kind: controller.model.kind for controller in controllers.registered()}
        self._lock = threading.Lock()  # guards all below
        self._suspects: dict[Owner, float] = {}  # who to look at, and from when
        self._edited: set[Owner] = set()
        self._quotas: set[tuple[str, str]] = set()
        self._refusals: dict[str, Object] = {}
        self._errors: dict[Kind, str] = {}
        self._untried = set(self._kinds)
        self._check_everyone = False

    def start(self) -> None:
        """Follow each kind in a thread of its own. These never use the database."""
        for kind, query in self._kinds.items():
            threading.Thread(target=self._follow, args=(kind, query), name=kind.plural, daemon=True).start()

    def run(self) -> None:
        self.start()
        beaten = 0.0
        while not self.stopping.wait(SETTLE_SECONDS / 2):
            try:
                if time.monotonic() - beaten > HEARTBEAT_SECONDS and not self._untried:
                    close_old_connections()
                    Heartbeat.beat("watcher", " ".join(dict.fromkeys(self._errors.copy().values())))
                    beaten = time.monotonic()
                self.judge()
            except Exception:
                logger.exception("The watcher will look at everything again")
                close_old_connections()
                self._check_everyone = True
                self.stopping.wait(RETRY_SECONDS)

    def _follow(self, kind: Kind, query: dict[str, str]) -> None:
        while not self.stopping.is_set():
            try:
                version = self._list(kind, query)
                while not self.stopping.is_set():
                    for change, item in self.client.watch(kind, survey.scope(kind), version, **query):
                        if self.stopping.is_set():
                            return
                        version = item["metadata"]["resourceVersion"]
                        if change != "BOOKMARK":
                            self._see(kind, item, deleted=change == "DELETED")
                    self.stopping.wait(0.1)
            except Exception as error:
                if isinstance(error, KubeError) and error.status == 410:
                    logger.info("The watch on %s expired; listing again", kind.plural)
                    self.stopping.wait(0.1)
                    continue
                if self._errors.get(kind) != str(error):
                    logger.warning("Cannot follow %s: %s", kind.plural, error, exc_info=not isinstance(error, Fault))
                self._errors[kind] = str(error)
                self._untried.discard(kind)
                self.stopping.wait(max(RETRY_SECONDS, getattr(error, "retry_after", 0)))

    def _list(self, kind: Kind, query: dict[str, str]) -> str:
        gone = set(self.mirror.keys(kind))
        for page in self.client.pages(kind, survey.scope(kind), **query):
            for item in page["items"]:
                gone.discard((namespace_of(item), name_of(item)))
                self._see(kind, item, deleted=False)
        for namespace, name in gone:
            self._see(kind, kind.new(name, namespace), deleted=True)
        self._errors.pop(kind, None)
        self._untried.discard(kind)
        if kind is not kinds.EVENT:
            self._check_everyone = True  # a row whose objects are all missing causes no event
        return page["metadata"]["resourceVersion"]

    def _see(self, kind: Kind, item: Object, *, deleted: bool) -> None:
        key = (namespace_of(item), name_of(item))
        if kind is kinds.EVENT:
            if not deleted:
                with self._lock:
                    self._refusals[item["metadata"]["uid"]] = item
            return
        previous = self.mirror.drop(kind, *key) if deleted else self.mirror.put(kind, item)
        if kind in self._owner_kinds:
            owner = Owner(self._owner_kinds[kind], name_of(item))
            self._suspect([owner])
            if previous and (deleted or _was_edited_by_others(previous, item)):
                with self._lock:
                    self._edited.add(owner)
        else:
            self._suspect(filter(None, (Owner.of(version) for version in (item, previous) if version)))
        if kind is kinds.RESOURCE_QUOTA:
            with self._lock:
                self._quotas.add(key)

    def _suspect(self, owners: Iterable[Owner], delay: float = SETTLE_SECONDS) -> None:
        with self._lock:
            for owner in owners:
                self._suspects.setdefault(owner, time.monotonic() + delay)

    def judge(self) -> None:
        if self._untried:
            return
        if self._check_everyone:
            self._check_everyone = False
            self._suspect(survey.everyone(self.mirror))
        with self._lock:
            now = time.monotonic()
            owners = {owner for owner, since in self._suspects.items() if since <= now}
            for owner in owners:
                del self._suspects[owner]
            edited, self._edited = self._edited, set()
            quotas, self._quotas = self._quotas, set()
            refusals, self._refusals = self._refusals, {}
        if len(edited) <= survey.FEW:
            _hurry(edited)
        usage.record_quotas(self.mirror, quotas)
        usage.record_refusals(refusals.values())
        if owners:
            # A pass that is running may have read before the change, so its row is judged when it is over.
            busy = _busy() & owners
            self._suspect(busy)
            failed = survey.act(self.client, list(survey.inspect(self.mirror, owners - busy)))
            self._suspect(failed, RETRY_SECONDS * 5)


def _was_edited_by_others(before: Object, after: Object) -> bool:
    """We never change a spec without stamping a new serial."""
    generations = {item["metadata"].get("generation") for item in (before, after)}
    return len(generations) > 1 and len({annotations_of(item).get(marks.SERIAL) for item in (before, after)}) == 1


def _hurry(owners: set[Owner]) -> None:
    """A `kubectl` edit is someone's own edit too, so its row does not go on waiting behind bulk work."""
    for controller in controllers.registered():
        if names := [owner.name for owner in owners if owner.kind == controller.model.kind]:
            queue.mark_due(controller.model.objects.filter(name__in=names, urgent=False).exclude(due_at=None))


def _busy() -> set[Owner]:
    now = timezone.now()
    busy = Q(due_at__lte=now) | Q(synced_at__gt=now - timedelta(seconds=SETTLE_SECONDS))
    return {
        Owner(controller.model.kind, name)
        for controller in controllers.registered()
        for name in controller.model.objects.filter(busy).values_list("name", flat=True)
    }
