from celery import shared_task

from teaching.assignments.exams import exclusive


@shared_task
def review_exams() -> None:
    """The teams' reconciles do the first at once. This is for the warnings, which only the clock brings about."""
    exclusive.review()
    exclusive.warn()
