from celery import shared_task

from core.sync import brake, engine, queue, reconcilers, survey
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


@shared_task
def full_pass() -> None:
    Heartbeat.beat("full pass", " ".join(map(str, survey.full_pass())))


@shared_task
def review_purges() -> None:
    brake.review_purges()
