from celery import shared_task

from core.mail import digests
from tenants.notices import endings, waiting


@shared_task
def post_digests() -> None:
    digests.post("join_requests", waiting.join_requests())
    digests.post("requests_waiting", waiting.requests())
    digests.post("coming_up", endings.coming())
    digests.post("archived", endings.archived())
