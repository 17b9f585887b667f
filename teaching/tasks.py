from celery import shared_task

from teaching.rosters import services
from teaching.terms import services as terms


@shared_task(name="tenants.enrolment.tasks.forget_roster_drafts")
def forget_roster_drafts() -> None:
    services.forget_old_drafts()


@shared_task
def archive_ended_workspaces() -> None:
    terms.archive_ended()
