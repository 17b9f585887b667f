from celery import shared_task

from addons.capacity import nodes


@shared_task(name="addons.capacity.tasks.take_census")
def read_nodes() -> None:
    nodes.read_if_due()
