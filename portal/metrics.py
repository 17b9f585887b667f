"""Prometheus metrics. All are read from the database at scrape time, so every web process gives the same answer."""

from collections.abc import Iterator

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, F, Min, Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from addons import hooks
from core.sync import brake, controllers
from core.sync.models import Heartbeat, Hold, ManagedNamespace
from portal.tokens import services as tokens


def _gauge(name: str, help_text: str, label: str, values: dict[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"portal_{name}", help_text, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


class State(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = timezone.now()
        kinds = {
            controller.model.kind: controller.model.objects.aggregate(
                total=Count("pk"),
                pending=Count("pk", filter=Q(generation__gt=F("synced_generation"))),
                failing=Count("pk", filter=~Q(last_error="")),
                oldest=Min("pending_since", default=now),
            )
            for controller in controllers.registered()
        }
        for name, key, help_text in (
            ("objects", "total", "Tenants and workspaces, the deleted included."),
            ("queue_depth", "pending", "Objects with a change that is not yet synced."),
            ("failing_objects", "failing", "Objects whose last pass ended in an error."),
        ):
            yield _gauge(name, help_text, "kind", {kind: counts[key] for kind, counts in kinds.items()})
        ages = {kind: (now - counts["oldest"]).total_seconds() for kind, counts in kinds.items()}
        yield _gauge("queue_age_seconds", "Age of the oldest change that is not yet synced.", "kind", ages)

        holds = {action: brake.open_hold(action) for action in Hold.Action.values}
        held: dict[str, float] = {action: len(hold.subjects) if hold else 0 for action, hold in holds.items()}
        yield _gauge("held_objects", "Purges and suspensions that wait for an operator.", "action", held)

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
    for collector in (State(), *hooks.collectors):
        registry.register(collector)
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
