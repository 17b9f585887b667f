"""The help desk's looks, in the audit trail. They are noted by a GET, so without the lock."""

from collections.abc import Iterable
from datetime import timedelta

from django.utils import timezone

from core.actor import Actor
from core.audit.models import AuditEntry, record_many

LOOK = "look up"
LIST = "list"  # the kind of a look at a list. What was searched for is not kept: it could name anyone
ONE_LOOK = timedelta(hours=1)  # within it, the same person looking at the same through the same door is noted once


def note(actor: Actor, kind: str, names: Iterable[str]) -> None:
    wanted = {name[:253] for name in names}
    lately = AuditEntry.objects.filter(actor=actor.name, door=actor.door, at__gt=timezone.now() - ONE_LOOK)
    noted = lately.filter(action=LOOK, kind=kind, name__in=wanted).values_list("name", flat=True)
    if new := wanted - set(noted):
        record_many(actor, kind, [{"name": name} for name in sorted(new)], action=LOOK)
