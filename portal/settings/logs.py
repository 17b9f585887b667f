"""Where logs go, and in which format. Gunicorn reads this too, before Django is loaded."""

import os
from typing import Any

from portal.settings.options import env

_is_local = os.environ.get("DJANGO_SETTINGS_MODULE", "").endswith((".local", "tests.settings"))
PORTAL_LOG_FORMAT = env.str("PORTAL_LOG_FORMAT", "text" if _is_local else "json")

_ROUTINE = ("celery.app.trace", "celery.worker.strategy", "celery.beat", "celery.worker.request")
_SPILLS_REQUESTS = ("urllib3", "kubernetes", "httpcore", "httpx", "oauthlib", "mozilla_django_oidc")  # at DEBUG

LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "ours": {"()": "core.logs.TextFormatter" if PORTAL_LOG_FORMAT == "text" else "core.logs.JsonFormatter"}
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "ours"}},
    "root": {"handlers": ["console"], "level": env.str("PORTAL_LOG_LEVEL", "INFO").upper()},
    "loggers": {name: {"level": "WARNING"} for name in (*_ROUTINE, *_SPILLS_REQUESTS)}
    | {"django.request": {"level": "ERROR"}},  # each request has a line of ours
}
