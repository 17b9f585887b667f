"""Running an aiohttp application as one of the portal's processes. It needs no Django."""

from aiohttp import web

GRACE_SECONDS = 30  # for what is under way at SIGTERM; the chart's pods are killed after 45, of which preStop takes 5
KEEPALIVE_SECONDS = 620  # as in portal/gunicorn.py: the proxy must be the one to close an idle connection


def serve(app: web.Application, bind: str, *, grace: float = GRACE_SECONDS) -> None:
    """Until SIGTERM or SIGINT. `bind` is `host:port`. A handler is cancelled when its client goes away.

    There is no access log, since it would quote the secrets in addresses.
    """
    host, _, port = bind.rpartition(":")
    web.run_app(
        app,
        host=host.strip("[]"),
        port=int(port),
        shutdown_timeout=grace / 2,  # aiohttp waits this long twice
        keepalive_timeout=KEEPALIVE_SECONDS,
        handler_cancellation=True,
        access_log=None,
        print=None,
    )
