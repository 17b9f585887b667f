"""The periodic checks, each started by hand and measured by itself."""

from celery import Celery

from benchmarks import usage
from benchmarks.site import Site, wait_until

DRIFT = ("core.tasks.full_pass", "bulk", "full pass")
ACCOUNTS = ("tenants.tasks.check_accounts", "now", "account check")


def run(site: Site, task: str, queue: str, heartbeat: str) -> dict[str, float]:
    """Returns the peaks of memory. They are read meanwhile, since a worker replaces a process that has grown large."""
    peaks: dict[str, float] = {}

    def beat(column: str) -> object:
        return site.one(f"SELECT {column} FROM core_heartbeat WHERE name = '{heartbeat}'")

    def is_over() -> bool:
        peaks.update(usage.higher(peaks, usage.peak_megabytes(site.processes)))
        site.stack.check()
        return beat("at") != earlier

    earlier = beat("at")
    with Celery(broker=site.stack.redis.url, set_as_current=False) as celery:
        celery.send_task(task, queue=queue)
    wait_until(is_over, 0.25)
    if error := beat("error"):
        raise RuntimeError(f"The {heartbeat} failed: {error}")
    return peaks
