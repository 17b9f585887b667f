from celery import shared_task

from core.sync import queue
from tenants.enrolment import settling
from tenants.enrolment.roster import drafts


@shared_task
def settle_invitations() -> None:
    if settling.settle():
        queue.send("tenants.enrolment.tasks.settle_invitations")


@shared_task
def forget_roster_drafts() -> None:
    drafts.forget_expired()
