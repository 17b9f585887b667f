"""The streams process: an aiohttp application. It serves no page, only bytes for the pages of the web process."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

from aiohttp import web
from django.conf import settings
from django.db import Error as DatabaseError
from django.urls import get_resolver
from django.utils import translation
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import Fault, Forbidden
from core.kube.streaming import CHUNK_BYTES
from core.sync.models import Heartbeat
from tenants.streams import downloads, logs, terminals, threads, tickets
from tenants.streams.sockets import PageSocket
from tenants.streams.supervision import Permit, StreamCounts, first_of, sentence_for
from tenants.workloads import access as workloads
from tenants.workloads.access import NamespaceAccess

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 30
# Whatever a download holds, no browser shows or runs it.
DOWNLOAD_HEADERS = {
    "Content-Type": "application/octet-stream",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; sandbox allow-downloads; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Accel-Buffering": "no",  # or nginx would keep a copy on its disk
}

Work = Callable[[PageSocket, Actor, NamespaceAccess, str, str], Awaitable[str]]


class StreamServer:
    def __init__(self) -> None:
        self._counts, self._stopping = StreamCounts(), asyncio.Event()

    async def socket(self, route: str, work: Work, write: bool, request: web.Request) -> web.StreamResponse:
        session_key = _session_key(request)
        try:
            ticket = tickets.read(request.query.get("ticket", ""), route, session_key)
        except Forbidden as refusal:
            raise web.HTTPForbidden(text=str(refusal)) from None
        if request.headers.get("Origin") != ticket.origin:
            raise web.HTTPForbidden(text="Only the portal's own pages may connect.")
        translation.activate(ticket.language)
        namespace, pod, container = (ticket.arguments[name] for name in ("namespace", "pod", "container"))
        page, permit = PageSocket(), Permit(session_key, lambda actor: workloads.require(actor, namespace, write=write))
        await page.response.prepare(request)  # first, since a page is not told why a handshake was refused

        async def run() -> str:
            actor, access = await permit.confirm()
            with self._counts.counting(actor):
                return await work(page, actor, access, pod, container)

        try:
            sentence, failed = await first_of(run(), page.listen(), permit.watch(), self._until_stopping()), False
        except Exception as error:
            sentence, failed = sentence_for(error), True
        await page.end(sentence, failed=failed)
        return page.response

    async def download(self, request: web.Request) -> web.StreamResponse:
        session_key = _session_key(request)
        response, origin, back = web.StreamResponse(headers=DOWNLOAD_HEADERS), settings.PORTAL_URL, "/"
        try:
            ticket = tickets.read(request.query.get("ticket", ""), downloads.ROUTE, session_key)
            translation.activate(ticket.language)
            origin, (kind, given, back) = ticket.origin, (ticket.arguments[name] for name in ("kind", "given", "back"))
            permit = Permit(session_key, lambda actor: downloads.offered(actor, kind, given))
            actor, download = await permit.confirm()
            with self._counts.counting(actor, download=True):
                await first_of(_send(download, request, response), permit.watch())
        except Exception as error:
            sentence = sentence_for(error)
            if not response.prepared:
                raise web.HTTPSeeOther(origin + downloads.failure_path(sentence, back, session_key)) from None
            logger.info("A download broke off: %s", sentence)
            if request.transport:
                request.transport.abort()  # without its last chunk, the browser knows that the file is not whole
        return response

    async def stop(self, app: web.Application) -> None:
        """Pages are told at once. Downloads get the time that is left."""
        self._stopping.set()

    async def _until_stopping(self) -> NoReturn:
        await self._stopping.wait()
        raise Fault(_("The portal is restarting. Connect again in a moment."))


def _session_key(request: web.Request) -> str:
    key = request.cookies.get(settings.SESSION_COOKIE_NAME, "")
    return key if key.isalnum() else ""


async def _send(download: downloads.Download, request: web.Request, response: web.StreamResponse) -> None:
    chunks = download.chunks()
    try:
        chunk: bytes | None = await anext(chunks, b"")
        await threads.call(download.on_start)
        response.headers["Content-Disposition"] = content_disposition_header(True, download.name) or "attachment"
        await response.prepare(request)
        while chunk is not None:
            for start in range(0, len(chunk), CHUNK_BYTES):
                await response.write(chunk[start : start + CHUNK_BYTES])
            await asyncio.sleep(0)  # neither side may have had to wait, and terminals share this thread
            chunk = await anext(chunks, None)
    finally:
        if close := getattr(chunks, "aclose", None):
            await close()


async def _alive(request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


async def _heartbeat(app: web.Application) -> AsyncIterator[None]:
    async def beat() -> NoReturn:
        while True:
            with suppress(DatabaseError):
                await threads.call(Heartbeat.beat, "streams")
            await asyncio.sleep(HEARTBEAT_SECONDS)

    task = asyncio.create_task(beat())
    yield
    task.cancel()


def application() -> web.Application:
    get_resolver().url_patterns  # noqa: B018 - the views import the modules that offer downloads
    app, server = web.Application(), StreamServer()
    for path in ("/healthz", f"{tickets.PREFIX}healthz"):
        app.router.add_get(path, _alive)
    for route, work, write in (("terminal", terminals.run, True), ("log", logs.follow, False)):
        app.router.add_get(tickets.PREFIX + route, partial(server.socket, route, work, write), allow_head=False)
    app.router.add_get(tickets.PREFIX + downloads.ROUTE, server.download, allow_head=False)
    app.cleanup_ctx.append(_heartbeat)
    app.on_shutdown.append(server.stop)
    return app
