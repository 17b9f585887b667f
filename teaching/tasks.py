from celery import shared_task

from teaching.rosters import drafts
from teaching.terms import services as terms


@shared_task(name="tenants.enrolment.tasks.forget_roster_drafts")
def forget_roster_drafts() -> None:
    drafts.forget_expired()


@shared_task
def archive_ended_workspaces() -> None:
    terms.archive_ended()
