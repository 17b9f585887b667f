"""Prometheus metrics of pools, read from the database at scrape time."""

from collections.abc import Iterator

from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from addons.pools import status
from addons.pools.models import Pool

_ABOUT = {
    "servers": "Servers of a pool, by state.",
    "wanted": "How many servers should be standing by, warm-ups included.",
    "crashes": "Crashes since the pool was made or last reset.",
    "healthy": "0 once the crashes have reached the pool's threshold.",
    "held_back": "1 while an error, the budget or an unmet requirement keeps servers from starting.",
}


class Pools(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauges = {
            name: GaugeMetricFamily(
                f"portal_pool_{name}", about, labels=["workspace", "pool", *(["state"] if name == "servers" else [])]
            )
            for name, about in _ABOUT.items()
        }
        for pool in status.with_servers(Pool.objects.filter(deleted_at=None).select_related("workspace")):
            labels, counts = [pool.workspace.name, pool.name], status.Counts.of(status.servers_of(pool))
            for state in ("pending", "initializing", "standing_by", "active"):
                gauges["servers"].add_metric([*labels, state], getattr(counts, state))
            wanted = min(pool.plan.wanted(timezone.now(), counts.active), max(pool.plan.most - counts.active, 0))
            gauges["wanted"].add_metric(labels, wanted if pool.workspace.active else 0)
            gauges["crashes"].add_metric(labels, pool.crashes)
            gauges["healthy"].add_metric(labels, not pool.unhealthy)
            gauges["held_back"].add_metric(labels, bool(pool.obstacles or pool.last_error))
        yield from gauges.values()
