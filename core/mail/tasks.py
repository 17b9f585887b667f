from celery import shared_task

from core.mail import delivery


@shared_task
def deliver() -> None:
    delivery.deliver()


@shared_task
def prune() -> None:
    delivery.prune()
