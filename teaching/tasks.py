from celery import shared_task
from django.dispatch import receiver

from teaching.rosters import services
from teaching.terms import services as terms
from teaching.usage import gpu_hours
from tenants.tasks import housekeeping


@shared_task(name="tenants.enrolment.tasks.forget_roster_drafts")
def forget_roster_drafts() -> None:
    services.forget_old_drafts()


@shared_task
def review_gpu_hours() -> None:
    gpu_hours.review()


@receiver(housekeeping)
def archive_ended_workspaces(**_: object) -> None:
    terms.archive_ended()
