"""The Django admin's first page. It reads only the database, so it is there when the rest is not."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Min, Q
from django.utils import timezone
from django.utils.timesince import timesince
from django.utils.translation import gettext as _

from core.admin import display, namespaces
from core.admin.resources import FAILING, WAITING
from core.audit.models import AuditEntry
from core.mail.models import Courier, Mail
from core.sync import brake, reconcilers, restores
from core.sync.models import Heartbeat, Hold, ManagedNamespace
from core.sync.namespaces import OVERDUE
from teaching.requests.models import Request, RequestState
from tenants.models import Tenant

SHOWN = 8
SILENCE = timedelta(minutes=2)
LONG_WAIT = timedelta(minutes=5)


@dataclass(frozen=True)
class HealthCard:
    name: str
    tone: str
    verdict: str
    detail: str


@dataclass(frozen=True)
class ConcernItem:
    name: str
    url: str
    detail: str


@dataclass(frozen=True)
class Concern:
    """Things of one kind that need a look: how many, the first few, and where to see them all."""

    heading: str
    tone: str
    count: int
    items: list[ConcernItem]
    url: str = ""


def gather() -> dict[str, Any]:
    models = sorted((reconciler.model for reconciler in reconcilers.of_resources()), key=lambda model: model.kind)
    concerns = [
        _recovered(),
        _not_enforced(),
        *(concern for model in models for concern in _troubled(model)),
        _deleting(),
        _over_quota(),
        _password_links(),
        _mail(),
    ]
    requests = Request.objects.filter(state=RequestState.OPEN).select_related("tenant").order_by("id")
    return {
        "parts": _parts(),
        "queues": [_queue(model) for model in models],
        "holds": Hold.objects.filter(released_at=None),
        "concerns": [concern for concern in concerns if concern.count],
        "requests": requests[:SHOWN],
        "request_count": requests.count(),
    }


def age(moment: datetime) -> str:
    seconds = max(0, int((timezone.now() - moment).total_seconds()))
    return _("%d s") % seconds if seconds < 120 else timesince(moment, depth=1)


def _parts() -> list[HealthCard]:
    beats = Heartbeat.objects.in_bulk()

    def part(name: str, beat: Heartbeat | None, every: float, fix: str, *, shows_errors: bool = True) -> HealthCard:
        if not beat:
            return HealthCard(name, "warning", _("No word yet"), fix)
        if timezone.now() - beat.at > SILENCE + timedelta(seconds=every):
            return HealthCard(name, "bad", _("Silent for %s") % age(beat.at), fix)
        if beat.error and shows_errors:
            return HealthCard(name, "bad", _("Failing"), beat.error)
        return HealthCard(name, "good", _("Working"), _("Last heard from %s ago.") % age(beat.at))

    workers, watcher = _("Check Redis, the Celery worker and beat."), _("Check that `tenant-portal watch` runs.")
    waiting = _("The workers run this every few minutes.")
    return [
        part(_("Workers"), beats.get("sweep"), settings.PORTAL_SWEEP_SECONDS, workers),
        part(_("Watcher"), beats.get("watcher"), 0, watcher, shows_errors=False),
        part(_("Cluster"), beats.get("watcher"), 0, _("Only the watcher can tell.")),
        part("Keycloak", beats.get("account check"), settings.PORTAL_ACCOUNT_CHECK_SECONDS, waiting)
        if settings.PORTAL_KEYCLOAK_URL
        else HealthCard("Keycloak", "quiet", _("Not used"), _("This portal runs without it.")),
        part(_("Drift check"), beats.get("full pass"), 2 * settings.PORTAL_FULL_PASS_SECONDS, waiting),
    ]


def _queue(model: Any) -> dict[str, Any]:
    counts = model.objects.aggregate(
        total=Count("pk", filter=Q(deleted_at=None)),
        deleted=Count("pk", filter=Q(deleted_at__isnull=False)),
        waiting=Count("pk", filter=WAITING),
        due=Count("pk", filter=Q(due_at__lte=timezone.now())),
        failing=Count("pk", filter=FAILING),
        oldest=Min("pending_since"),
    )
    oldest = counts["oldest"] and age(counts["oldest"])
    return counts | {"name": model._meta.verbose_name_plural, "url": display.list_url(model), "oldest": oldest}


def _concern(heading: str, tone: str, rows: Any, detail: Any, url: str) -> Concern:
    items = [ConcernItem(row.name, display.url_of(row), detail(row)) for row in rows[:SHOWN]]
    return Concern(heading, tone, rows.count(), items, url)


def _troubled(model: Any) -> list[Concern]:
    plural = model._meta.verbose_name_plural
    return [
        _concern(
            _("Failing %s") % plural,
            "bad",
            model.objects.filter(FAILING),
            lambda row: " ".join([row.last_error, *row.problems]),
            display.list_url(model, sync="failing"),
        ),
        _concern(
            _("Long-waiting %s") % plural,
            "warning",
            model.objects.filter(~FAILING, pending_since__lt=timezone.now() - LONG_WAIT).order_by("pending_since"),
            lambda row: _("A change has waited for %s.") % age(row.pending_since),
            display.list_url(model, sync="waiting"),
        ),
    ]


def _not_enforced() -> Concern:
    count = ManagedNamespace.objects.filter(enforced=False).exclude(state=ManagedNamespace.State.ABSENT).count()
    items = [
        ConcernItem(_("Risk"), "", _("People can still use GPUs, nodes and volumes that no course grants them.")),
        ConcernItem(
            _("Fix"), "", _("`tenant-portal plan` lists what would be refused. Then run `tenant-portal enforce`.")
        ),
    ]
    return Concern(_("Namespaces that only warn"), "bad", count, items)


def _recovered() -> Concern:
    """Until the brake is released. The first entry can be a moment older than the hold."""
    held, entries = brake.open_hold(Hold.Action.PURGE), AuditEntry.objects.none()
    if held and brake.is_after_restore(held):
        entries = AuditEntry.objects.filter(action=restores.ACTION, at__gte=held.created_at - timedelta(minutes=1))
        entries = entries.exclude(kind=restores.KIND).order_by("id")
    items = [
        ConcernItem(f"{one.kind} {one.name}", display.list_url(AuditEntry, about=f"{one.kind}/{one.name}"), one.note)
        for one in entries[:SHOWN]
    ]
    url = display.list_url(AuditEntry, q=restores.ACTION)
    return Concern(_("Put right after the restore"), "quiet", entries.count(), items, url)


def _deleting() -> Concern:
    rows = ManagedNamespace.objects.exclude(deleting_since=None).order_by("deleting_since")
    late = timezone.now() - OVERDUE

    def detail(row: Any) -> str:
        since = _("Overdue: for %s now.") if row.deleting_since < late else _("For %s now.")
        return f"{since % age(row.deleting_since)} {row.blocker}"

    tone = "bad" if rows.filter(deleting_since__lt=late).exists() else "quiet"
    url = display.list_url(ManagedNamespace, state__exact=ManagedNamespace.State.DELETING)
    return _concern(_("Namespaces being deleted"), tone, rows, detail, url)


def _over_quota() -> Concern:
    rows = ManagedNamespace.objects.filter(namespaces.OVER_QUOTA).order_by("name")
    url = display.list_url(ManagedNamespace, trouble="over-quota")
    return _concern(_("Over quota"), "warning", rows, namespaces.excess, url)


def _password_links() -> Concern:
    return _concern(
        _("Unsent password links"),
        "warning",
        Tenant.objects.filter(password_link_due__isnull=False, deleted_at=None),
        lambda row: row.password_link_error or _("About to be sent."),
        display.list_url(Tenant, trait="unsent"),
    )


def _mail() -> Concern:
    errors = [ConcernItem(_("Mail server"), "", courier.error) for courier in Courier.objects.exclude(error="")]
    return Concern(_("Unsent mail"), "warning", Mail.objects.exclude(due_at=None).count() if errors else 0, errors)
