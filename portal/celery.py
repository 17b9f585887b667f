"""The Celery app: `celery -A portal.celery worker` and `celery -A portal.celery beat`."""

import os

from celery import Celery, signals
from django.db import close_old_connections

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings.production")

app = Celery("portal")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()


@signals.task_prerun.connect
def _drop_broken_connections(**_: object) -> None:
    """Connections outlive tasks, so check them as Django does between requests."""
    close_old_connections()
