"""The Celery app: `celery -A portal.celery worker` and `celery -A portal.celery beat`."""

import logging
import os
from typing import Any

from celery import Celery, signals
from django.db import close_old_connections

from core import liveness, logs
from core.kube import connection

logger = logging.getLogger(__name__)

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings.production")

app = Celery("portal")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()


@signals.worker_init.connect
def _preload(**_: object) -> None:
    """Once, for all the processes that the worker forks."""
    connection.preload()


@signals.task_prerun.connect
def _drop_broken_connections(**_: object) -> None:
    """Connections outlive tasks, so check them as Django does between requests."""
    close_old_connections()


@signals.setup_logging.connect
def _keep_our_logging(**_: object) -> None:
    """With a receiver here, Celery leaves Django's handlers and levels as they are."""


@signals.before_task_publish.connect
def _pass_on_request_id(headers: dict[str, Any], **_: object) -> None:
    if request_id := logs.ids.get().get("request_id"):
        headers["request_id"] = request_id


@signals.task_prerun.connect
def _enter_task(task_id: str, task: Any, **_: object) -> None:
    cause = {"request_id": request_id} if (request_id := task.request.get("request_id")) else {}
    task.request.outer_ids = logs.ids.set({"task": task.name, "task_id": task_id, **cause})


@signals.task_postrun.connect
def _leave_task(task: Any, state: str, **_: object) -> None:
    logger.debug("The task ended: %s", state)
    logs.ids.reset(task.request.outer_ids)


@signals.worker_ready.connect
@signals.worker_process_init.connect
def _start_counting(**_: object) -> None:
    from core.metrics import recording  # it needs Django's models, which load after this module

    recording.flush_by_timer()


@signals.worker_ready.connect
@signals.task_postrun.connect
@signals.after_task_publish.connect
def _show_liveness(**_: object) -> None:
    """A worker lives while it finishes tasks, and beat while it sends them."""
    liveness.touch()


@signals.worker_shutdown.connect
@signals.worker_process_shutdown.connect
def _hand_over_counts(**_: object) -> None:
    from core.metrics import recording

    recording.flush()
