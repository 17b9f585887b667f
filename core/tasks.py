import logging

from celery import shared_task

from core.errors import Fault
from core.kube.client import Client
from core.sync import brake, checkpoint, drift, engine, over_quota, queue, reconcilers, refusals, restores
from core.sync.models import Heartbeat

logger = logging.getLogger(__name__)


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
    if checkpoint.take_turn():
        restores.publish_soon()
    Heartbeat.beat("sweep")


@shared_task
def publish_checkpoint() -> None:
    try:
        checkpoint.publish(Client())
    except Fault as fault:
        logger.warning("The checkpoint was not compared, and will be tried again: %s", fault)


@shared_task(name="core.tasks.full_pass")
def check_drift() -> None:
    Heartbeat.beat("full pass", " ".join(map(str, drift.check_all())))


@shared_task
def review_purges() -> None:
    brake.review_purges()


@shared_task
def review_over_quota() -> None:
    over_quota.review()


@shared_task
def review_refusals() -> None:
    refusals.review()
