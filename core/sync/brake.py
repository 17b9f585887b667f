"""The brake: too many purges, suspensions or stops at once are more likely an accident than a decision."""

from collections.abc import Callable
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Max, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import SYSTEM, Actor
from core.audit.models import AuditEntry, record
from core.errors import Refused
from core.sync import queue, reconcilers
from core.sync.models import WARNED, Hold, ManagedNamespace
from core.transactions import writing

# A mass deletion takes minutes, so its purges fall due minutes apart. Those this close count as one batch.
TOGETHER = timedelta(hours=1)
RESTORED = "The cluster is newer than the database, which was restored or replaced. Check the deletions, then release."
CREDENTIALS_ENDED = "All sessions, API tokens, join links and invitations were ended. Issue again what is needed."
CLUSTER_RESTORED = (
    "The cluster is older than the database, as after a restore of etcd. The database's state is written to it again. "
    "Check the deletions, then release."
)
_AFTER_RESTORE = (RESTORED, CREDENTIALS_ENDED, CLUSTER_RESTORED)

# What releasing a hold does to its subjects.
on_release: dict[str, Callable[[Actor, list[str]], None]] = {}


def open_hold(action: str) -> Hold | None:
    return Hold.objects.filter(action=action, released_at=None).first()


def hold(action: str, reason: str, subjects: list[str]) -> None:
    if current := open_hold(action):
        if current.subjects != subjects:
            current.subjects = subjects
            current.save(update_fields=["subjects"])
    else:
        Hold.objects.create(action=action, reason=reason, subjects=subjects)
        record(SYSTEM, "hold", "brake", action, note=reason)


def lift(action: str, why: str) -> None:
    """Close a hold that has nothing left to hold."""
    if Hold.objects.filter(action=action, released_at=None).update(released_at=timezone.now(), released_by=SYSTEM.name):
        record(SYSTEM, "release", "brake", action, note=why)


@writing()
def release(*, actor: Actor, action: str) -> Hold:
    """Let through exactly what the hold lists."""
    actor.require_admin()
    current = open_hold(action)
    if not current:
        raise Refused("", _("The brake holds nothing of this kind."))
    current.released_at, current.released_by = timezone.now(), actor.name
    current.save()
    record(actor, "release", "brake", action, after={"subjects": current.subjects})
    on_release[action](actor, current.subjects)
    return current


def _scheduled() -> dict[str, QuerySet]:
    models = {one.model.kind: one.model for one in reconcilers.of_resources()} | {"namespace": ManagedNamespace}
    return {kind: model._default_manager.filter(purge_after__isnull=False) for kind, model in models.items()}


def hold_after_restore() -> None:
    """The cluster knows of writes that this database does not, so its purge dates cannot be trusted."""
    hold_for(RESTORED)


def hold_for(reason: str, *, again: bool = False) -> bool:
    """After a restore, take back every approval and hold all purges. False if the open hold says so already."""
    current = open_hold(Hold.Action.PURGE)
    if current and reason in current.reason and not again:
        return False
    for rows in _scheduled().values():
        rows.update(purge_approved=False)
    if current:
        current.reason = " ".join(one for one in _AFTER_RESTORE if one == reason or one in current.reason)
        current.save(update_fields=["reason"])
        record(SYSTEM, "hold", "brake", Hold.Action.PURGE, note=reason)
    else:
        hold(Hold.Action.PURGE, reason, [])
    return True


def is_after_restore(held: Hold) -> bool:
    """Only an operator ends such a hold."""
    return any(reason in held.reason for reason in _AFTER_RESTORE)


@writing()
def review_purges() -> None:
    """Approve the purges whose date has come, unless they are too many or a hold is open."""
    now = timezone.now()
    soon, due = [], []
    for kind, rows in _scheduled().items():
        for name, date in rows.filter(purge_approved=False, purge_after__lte=now + TOGETHER).values_list(
            "name", "purge_after"
        ):
            soon.append(f"{kind}/{name}")
            if date <= now:
                due.append(f"{kind}/{name}")
    current = open_hold(Hold.Action.PURGE)
    if current and not soon and not is_after_restore(current):
        lift(Hold.Action.PURGE, "All of it was restored or purged one by one.")
    elif current or (due and len(soon) > settings.PORTAL_BRAKE):
        hold(Hold.Action.PURGE, f"More than {settings.PORTAL_BRAKE} purges fell due together.", sorted(soon))
    else:
        _approve(SYSTEM, due)
    _wake_purges()


def _approve(actor: Actor, subjects: list[str]) -> None:
    scheduled = _scheduled()
    for subject in subjects:
        kind, _slash, name = subject.partition("/")
        # One that was restored and deleted again since the list was made has a new date and waits for it.
        if scheduled[kind].filter(name=name, purge_after__lte=timezone.now() + TOGETHER).update(purge_approved=True):
            record(actor, "approve purge", kind, name)


def _wake_purges() -> None:
    due = {"purge_approved": True, "purge_after__lte": timezone.now()}
    for reconciler in reconcilers.of_resources():
        idle = reconciler.model.objects.filter(due_at=None)
        owners = ManagedNamespace.objects.filter(owner_kind=reconciler.model.kind, **due).values("owner_name")
        queue.mark_due(idle.filter(**due) | idle.filter(name__in=owners), bulk=True)
    for other in reconcilers.of_namespaces():
        owners = ManagedNamespace.objects.filter(owner_kind=other.model.kind, **due).values("owner_name")
        queue.mark_due(other.named(owners).filter(due_at=None), bulk=True)


@writing()
def review_stops() -> None:
    """The same for namespaces whose time over quota is up. Those just approved count too, or a trickle would pass."""
    now = timezone.now()
    warned = ManagedNamespace.objects.filter(WARNED)
    soon = {f"namespace/{one}": one for one in warned if _unapproved_stops(one, now + TOGETHER)}
    due = [namespace for namespace in soon.values() if _unapproved_stops(namespace, now)]
    current = open_hold(Hold.Action.STOP)
    if current and not soon:
        lift(Hold.Action.STOP, "No pods are left to stop.")
    elif current or (due and len(soon.keys() | _just_approved_stops()) > settings.PORTAL_BRAKE):
        reason = f"More than {settings.PORTAL_BRAKE} namespaces over quota fell due together to have pods stopped."
        hold(Hold.Action.STOP, reason, sorted(soon))
    else:
        for namespace in due:
            _approve_stops(SYSTEM, namespace, now)


def _unapproved_stops(namespace: ManagedNamespace, until: datetime) -> list[str]:
    times = namespace.stop_times
    return [key for key in times if times[key] <= until and not namespace.is_stop_approved(key)]


def _just_approved_stops() -> set[str]:
    """By the brake itself, and since an operator last looked."""
    releases = Hold.objects.filter(action=Hold.Action.STOP).exclude(released_by=SYSTEM.name)
    since = timezone.now() - TOGETHER
    since = max(since, releases.aggregate(last=Max("released_at", default=since))["last"])
    entries = AuditEntry.objects.filter(kind="namespace", action="approve stop", door=SYSTEM.door, at__gt=since)
    return {f"namespace/{name}" for name in entries.values_list("name", flat=True)}


def _approve_stops(actor: Actor, namespace: ManagedNamespace, until: datetime) -> None:
    if keys := _unapproved_stops(namespace, until):
        for key in keys:
            namespace.quota_warnings[key]["approved"] = True
        namespace.save(update_fields=["quota_warnings"])
        record(actor, "approve stop", "namespace", namespace.name, note=", ".join(keys))


def _release_stops(actor: Actor, subjects: list[str]) -> None:
    """Each still gets the time that it was given."""
    listed = set(subjects)
    for namespace in ManagedNamespace.objects.filter(WARNED):
        if f"namespace/{namespace}" in listed:
            _approve_stops(actor, namespace, timezone.now() + TOGETHER)


on_release[Hold.Action.PURGE] = _approve
on_release[Hold.Action.STOP] = _release_stops
