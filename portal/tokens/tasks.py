from celery import shared_task

from portal.tokens.models import ApiToken
from tenants.credentials import lapse


@shared_task
def review_lapses() -> None:
    lapse.review(ApiToken.objects.valid().values("account__sub"))
