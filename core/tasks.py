from celery import shared_task

from core.sync import brake, drift, engine, over_quota, queue, reconcilers
from core.sync.models import Heartbeat


@shared_task
def reconcile(kind: str, pk: int) -> None:
    engine.reconcile(kind, pk)


@shared_task
def reconcile_batch() -> None:
    """Each batch queues the next, so that whatever else waits gets its turn in between."""
    if engine.reconcile_batch():
        queue.send("core.tasks.reconcile_batch", queue=queue.BULK)


@shared_task
def sweep() -> None:
    queue.sweep(reconcilers.queued_models())
    Heartbeat.beat("sweep")


@shared_task(name="core.tasks.full_pass")
def check_drift() -> None:
    Heartbeat.beat("full pass", " ".join(map(str, drift.check_all())))


@shared_task
def review_purges() -> None:
    brake.review_purges()


@shared_task
def review_over_quota() -> None:
    over_quota.review()
