from celery import shared_task

from core.sync import queue
from tenants.enrolment import invitation_worker


@shared_task
def settle_invitations() -> None:
    if invitation_worker.run():
        queue.send("tenants.enrolment.tasks.settle_invitations")
