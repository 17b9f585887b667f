import logging

from celery import shared_task

from addons.pools.reconciler.pools import PoolReconciler
from core.errors import Fault
from core.kube.client import Client

logger = logging.getLogger(__name__)


@shared_task
def find_pools() -> None:
    try:
        PoolReconciler().resync(Client())
    except Fault as fault:
        logger.warning("Left to the next drift check: %s", fault)
