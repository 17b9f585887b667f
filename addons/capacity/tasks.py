from celery import shared_task

from addons.capacity import census


@shared_task
def take_census() -> None:
    census.take_if_due()
