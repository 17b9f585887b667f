from celery import shared_task

from core.mail import digests
from teaching.assignments import mail as assignments
from teaching.notices import reminders


@shared_task(name="tenants.notices.tasks.post_digests")
def post_digests() -> None:
    digests.post("join_requests", reminders.join_requests())
    digests.post("requests_waiting", reminders.requests())
    digests.post("coming_up", reminders.coming())
    digests.post("archived", reminders.archived())
    digests.post("assignment_news", assignments.news())
