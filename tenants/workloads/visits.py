"""Who has been in a namespace as staff, for its owners to read."""

from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext_lazy as _

from core.sync.models import ManagedNamespace
from tenants.models import Tenant
from tenants.workloads import access
from tenants.workloads.text import one_line

SHOWN = 30
DEEDS = {
    "look": _("Looked at the workloads"),
    "log": _("Read the log of `%(object)s`"),
    "terminal": _("Opened a terminal in `%(object)s`"),
    "open": _("Opened `%(object)s`"),
    "download": _("Downloaded `%(object)s`"),
    "restart": _("Restarted `%(object)s`"),
    "stop": _("Stopped `%(object)s`"),
    "start": _("Started `%(object)s`"),
    "delete": _("Deleted `%(object)s`"),
    "apply": _("Applied `%(object)s`"),
}


@dataclass(frozen=True)
class StaffVisit:
    at: datetime
    who: str
    deed: str


def deed(what: str) -> str:
    verb, _space, subject = what.partition(" ")
    if verb == "download" and not subject:
        return str(_("Downloaded all the work"))
    return str(DEEDS.get(verb, DEEDS["look"])) % {"object": one_line(subject)}


def latest(namespace: ManagedNamespace, since: datetime) -> list[StaffVisit]:
    """`since` is when the reader's account was made: a namespace's name is used again after a purge."""
    entries = list(access.visits_to(namespace).filter(at__gte=since)[:SHOWN])
    people = Tenant.objects.filter(username_key__in={entry.actor.lower() for entry in entries})
    names = {one.username_key: f"{one.display_name} ({one.username})" for one in people}
    return [StaffVisit(one.at, names.get(one.actor.lower(), one.actor), deed(one.after["what"])) for one in entries]
