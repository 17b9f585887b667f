"""Carrying one request to its pod, and the answer back. Both stream."""

import socket
from contextvars import ContextVar

import aiohttp
from aiohttp import ClientResponse, web
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from addons.apps.gateway.proxy import headers, pages, websockets
from addons.apps.gateway.proxy.visits import Visit

CONNECT_SECONDS = 2  # else a connection that is tried again could come upon the address's next pod
HEADER_BYTES = 32 * 1024
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket"}

_visit: ContextVar[Visit] = ContextVar("visit")


class _PodHasChanged(Exception):
    pass


class _PodResolver(AbstractResolver):
    """Connections are kept under the pod's UID, never under its address. Each new one comes here for that."""

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        place = await _visit.get().place(to_connect=True)
        if not place.address or (f"{place.pod}.pod", place.port) != (host, port):
            raise _PodHasChanged
        family = socket.AF_INET6 if ":" in place.address else socket.AF_INET
        flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        return [{"hostname": host, "host": place.address, "port": port, "family": family, "proto": 0, "flags": flags}]

    async def close(self) -> None:
        pass


class Forwarder:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=_PodResolver(), use_dns_cache=False, limit=0, keepalive_timeout=60),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            auto_decompress=False,
            read_bufsize=websockets.BUFFER_BYTES,
            max_field_size=HEADER_BYTES,
        )

    async def close(self) -> None:
        await self._session.close()

    async def forward(self, request: web.Request, visit: Visit, origin: str) -> web.StreamResponse:
        _visit.set(visit)
        sent = headers.for_pod(request.headers, origin)
        if is_websocket := headers.is_websocket(request.method, request.headers):
            sent.update(UPGRADE)
            sent.popall("Content-Length", None)
        for _ in range(2):
            place, wanted = await visit.place(), request.rel_url
            if not place.pod:
                break
            where = {"path": wanted.raw_path, "query_string": wanted.raw_query_string}
            url = URL.build(scheme="http", host=f"{place.pod}.pod", port=place.port, encoded=True, **where)
            body = request.content if request.body_exists and not is_websocket else None
            try:
                answer = await self._session.request(
                    request.method, url, headers=sent, data=body, allow_redirects=False
                )
            except _PodHasChanged:  # nothing was sent
                continue
            except (aiohttp.ClientError, TimeoutError):
                break
            try:
                return await _reply(request, answer, visit, is_websocket)
            finally:
                answer.close()  # a connection whose answer was read to its end is back in the pool by now
        return pages.show(request, pages.FOR_OBSTACLE.get((await visit.place()).obstacle, pages.SILENT))


async def _reply(request: web.Request, answer: ClientResponse, visit: Visit, is_websocket: bool) -> web.StreamResponse:
    visit.note_traffic()
    response = web.StreamResponse(status=answer.status, headers=headers.for_browser(answer.headers))
    if answer.status < 200:
        if not (is_websocket and answer.connection and answer.headers.get("Upgrade", "").lower() == "websocket"):
            return pages.show(request, pages.SILENT)
        response.headers.update(UPGRADE)
        await websockets.join(request, response, answer, visit)
        return response
    if not answer.content.at_eof():  # browsers guess for this type as for none. aiohttp's own would be a download
        response.headers.setdefault("Content-Type", "application/unknown")
    try:
        await response.prepare(request)
        async for data in answer.content.iter_any():
            visit.note_traffic()
            await response.write(data)
    except (aiohttp.ClientError, ConnectionError):
        if request.transport:  # half a download must not look whole
            request.transport.abort()
    return response
