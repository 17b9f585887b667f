"""What an exclusive exam means for a tenant: until it ends, all else of theirs is closed.

The assignments say who sits one. The tenant's row keeps the end, so nothing stays closed if they never say more.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.dispatch import Signal
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from core import bulk, names
from core.actor import SYSTEM
from core.audit.models import record_many
from core.errors import Forbidden
from core.kube import metadata
from core.sync import queue
from core.text import printable, time_or_none, timestamp
from core.transactions import writing
from tenants.models import Tenant

LONGEST = timedelta(hours=8)
CLOSED, REOPENED = "close for exam", "reopen after exam"

# Sent inside the transaction, with the `tenants` whose exam has begun, moved or ended.
changed = Signal()


@writing()
def store(exams: Mapping[Tenant, tuple[str, datetime | None]]) -> None:
    """Each tenant's exam, as its namespace and its end. Without an end, all is opened again."""
    for tenant, (namespace, until) in exams.items():
        tenant.exam_namespace, tenant.exam_until = namespace, until
    bulk.update(list(exams), ["exam_namespace", "exam_until"])
    entries = [
        {"name": one.name, "action": CLOSED if one.exam_until else REOPENED, "note": one.exam_namespace}
        for one in exams
    ]
    record_many(SYSTEM, Tenant.kind, entries)
    tenants = Tenant.objects.filter(pk__in=[tenant.pk for tenant in exams])
    queue.mark_due(tenants)
    changed.send(Tenant, tenants=tenants)


def refusal(tenant: Tenant) -> Forbidden:
    until = date_format(timezone.localtime(tenant.exam_until), "H:i T")
    return Forbidden(_("This is closed while you sit an exam, until %(time)s. Nothing is deleted.") % {"time": until})


def annotations(tenant: Tenant) -> dict[str, str | None]:
    """On the CR, so that an empty database lets nobody in before it has found the exam."""
    return {metadata.EXAM_NAMESPACE: tenant.exam_namespace, metadata.EXAM_UNTIL: timestamp(tenant.exam_until)}


def recovered(given: Mapping[str, str]) -> dict[str, Any]:
    until, now = time_or_none(given.get(metadata.EXAM_UNTIL)), timezone.now()
    if not until or not now < until <= now + LONGEST:
        return {"exam_namespace": "", "exam_until": None}
    namespace = printable(given.get(metadata.EXAM_NAMESPACE))[: names.MAX_LABEL]
    return {"exam_namespace": namespace, "exam_until": until}
