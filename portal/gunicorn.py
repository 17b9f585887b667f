"""Gunicorn's settings: `gunicorn --config python:portal.gunicorn portal.wsgi`. Flags override them."""

from portal.settings import logs

threads = 8
graceful_timeout = 25  # for requests under way at SIGTERM; Kubernetes kills after 30 seconds
# The proxy must be the one to close an idle connection, or it may send a request into one that we are closing.
keepalive = 620  # seconds; a little over the ten minutes that some load balancers wait
control_socket_disable = True

# Its own lines take our format. Its access log, which would quote secrets in addresses, gives way to ours.
logconfig_dict = logs.LOGGING | {
    "loggers": logs.LOGGING["loggers"]
    | {
        "gunicorn.error": {"level": "INFO", "handlers": [], "propagate": True},
        "gunicorn.access": {"level": "WARNING", "handlers": [], "propagate": False},
    }
}
