"""Gunicorn's settings: `gunicorn --config python:portal.gunicorn portal.wsgi`. Flags override them."""

from portal.settings import logs

threads = 8
graceful_timeout = 25  # for requests under way at SIGTERM; Kubernetes kills after 30 seconds
control_socket_disable = True

# Its own lines take our format. Its access log, which would quote secrets in addresses, gives way to ours.
logconfig_dict = logs.LOGGING | {
    "loggers": logs.LOGGING["loggers"]
    | {
        "gunicorn.error": {"level": "INFO", "handlers": [], "propagate": True},
        "gunicorn.access": {"level": "WARNING", "handlers": [], "propagate": False},
    }
}
