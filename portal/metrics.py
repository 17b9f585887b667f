"""Prometheus metrics. All are read from the database at scrape time, so every web process gives the same answer."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, F, Min, Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from addons import hooks
from core.mail.models import Mail
from core.metrics import recording
from core.metrics.models import Tally
from core.sync import brake, reconcilers
from core.sync.models import WARNED, Heartbeat, Hold, ManagedNamespace
from core.sync.watcher import HEARTBEAT_SECONDS
from portal.tokens import services as tokens


def _gauge(name: str, help_text: str, label: str, values: dict[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"portal_{name}", help_text, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


class StateCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = timezone.now()
        kinds = {
            model.kind: model.objects.aggregate(
                total=Count("pk"),
                pending=Count("pk", filter=Q(generation__gt=F("synced_generation"))),
                failing=Count("pk", filter=~Q(last_error="")),
                oldest=Min("pending_since", default=now),
            )
            for model in reconcilers.queued_models()
        }
        for name, key, help_text in (
            ("objects", "total", "Tenants, workspaces and the add-ons' objects, the deleted included."),
            ("queue_depth", "pending", "Objects with a change that is not yet synced."),
            ("failing_objects", "failing", "Objects whose last reconcile ended in an error."),
        ):
            yield _gauge(name, help_text, "kind", {kind: counts[key] for kind, counts in kinds.items()})
        ages = {kind: (now - counts["oldest"]).total_seconds() for kind, counts in kinds.items()}
        yield _gauge("queue_age_seconds", "Age of the oldest change that is not yet synced.", "kind", ages)

        holds = {action: brake.open_hold(action) for action in Hold.Action.values}
        held: dict[str, float] = {action: len(hold.subjects) if hold else 0 for action, hold in holds.items()}
        yield _gauge("held_objects", "Purges, suspensions and stops of pods that wait for an operator.", "action", held)

        warned = list(ManagedNamespace.objects.filter(WARNED))
        stopping = sum(bool(namespace.stop_times) for namespace in warned)
        outcomes: dict[str, float] = {"stop": stopping, "warn": len(warned) - stopping}
        yield _gauge(
            "over_quota_namespaces", "Namespaces whose owners were warned, by what follows.", "action", outcomes
        )
        oldest = min((at for namespace in warned for at in namespace.due_to_stop.values()), default=now)
        late = max((now - oldest).total_seconds(), 0)
        yield GaugeMetricFamily(
            "portal_stop_overdue_seconds", "How late the oldest stop of pods is, unless held.", late
        )

        deleting = (
            ManagedNamespace.objects.exclude(deleting_since=None).values_list("prefix").annotate(Min("deleting_since"))
        )
        waits = {prefix: (now - since).total_seconds() for prefix, since in deleting}
        yield _gauge(
            "namespace_deleting_seconds", "How long the slowest namespace has been Terminating.", "type", waits
        )

        beats = list(Heartbeat.objects.all())
        silence = {beat.name: (now - beat.at).total_seconds() for beat in beats}
        yield _gauge("heartbeat_age_seconds", "Time since a background part last ran.", "part", silence)
        yield _gauge(
            "heartbeat_ok", "Whether that run went well.", "part", {beat.name: not beat.error for beat in beats}
        )

        waiting = Mail.objects.exclude(due_at=None).aggregate(oldest=Min("created_at", default=now))["oldest"]
        age = max((now - waiting).total_seconds(), 0)
        yield GaugeMetricFamily("portal_mail_age_seconds", "Age of the oldest mail that is not yet sent.", age)


class WorkCollector(Collector):
    """What workers and watchers have counted. A series is there from the start, so that its first rise is seen."""

    def collect(self) -> Iterator[Metric]:
        rows = Tally.objects.values_list("name", "kind", "part", "value")
        counted = defaultdict(float, {(name, kind, part): value for name, kind, part, value in rows})
        passes = CounterMetricFamily("portal_passes", "Reconciles, by how they ended.", labels=["kind", "outcome"])
        busy = CounterMetricFamily(
            "portal_pass_seconds", "Time that workers have spent on reconciles.", labels=["kind"]
        )
        repairs = CounterMetricFamily(
            "portal_drift_repairs", "Reconciles asked for because someone changed what is ours.", labels=["kind"]
        )
        waits = HistogramMetricFamily("portal_sync_seconds", "Time from a change to its being synced.", labels=["kind"])
        for kind in (model.kind for model in reconcilers.queued_models()):
            for outcome in ("done", "waiting", "failed"):
                passes.add_metric([kind, outcome], counted[recording.PASSES, kind, outcome])
            busy.add_metric([kind], counted[recording.PASS_SECONDS, kind, ""])
            repairs.add_metric([kind], counted[recording.DRIFT_REPAIRS, kind, ""])
            counts = accumulate(counted[recording.SYNC_SECONDS, kind, bound] for bound in recording.BUCKETS)
            buckets = list(zip(recording.BUCKETS, counts, strict=True))
            waits.add_metric([kind], buckets, counted[recording.SYNC_SECONDS, kind, "sum"])
        yield from (passes, busy, repairs, waits)

        # A watcher that is stuck or gone reports nothing, and falls further behind all the while.
        beat = Heartbeat.objects.filter(name="watcher").first()
        overdue = (timezone.now() - beat.at).total_seconds() - HEARTBEAT_SECONDS if beat else 0
        lag = max(counted[recording.WATCHER_LAG, "", ""], overdue)
        yield GaugeMetricFamily("portal_watcher_lag_seconds", "How long a change waits for the watcher.", lag)


@login_not_required
@require_safe
def scrape(request: HttpRequest) -> HttpResponse:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    secret, wanted = secret if scheme.lower() == "bearer" else "", settings.PORTAL_METRICS_TOKEN
    is_scraper = bool(wanted) and constant_time_compare(secret, wanted)
    token = tokens.find(secret) if secret and not is_scraper else None
    if not is_scraper and not (token and token.account.is_admin):
        message = "Metrics need PORTAL_METRICS_TOKEN, or an admin's API token, as a bearer token.\n"
        challenge = {} if token else {"WWW-Authenticate": "Bearer"}
        return HttpResponse(message, content_type="text/plain", status=404 if token else 401, headers=challenge)
    registry = CollectorRegistry()
    for collector in (StateCollector(), WorkCollector(), *hooks.collectors):
        registry.register(collector)
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
