"""A WebSocket, once the pod has agreed to it. Bytes are copied as they come, so no message has to fit in memory."""

import asyncio
from contextlib import suppress
from typing import Any

from aiohttp import ClientResponse, StreamReader, web
from aiohttp.http import StreamWriter

from addons.apps.gateway.proxy.visits import Visit

BUFFER_BYTES = 2**16
PING, PONG = 0x89, 0x8A


class _RawEnd:
    """One side's connection. It stands where aiohttp expects the parser of frames."""

    def __init__(self, protocol: Any) -> None:
        loop = asyncio.get_running_loop()
        self.reader, self.writer = StreamReader(protocol, BUFFER_BYTES, loop=loop), StreamWriter(protocol, loop)

    def feed_data(self, data: bytes) -> tuple[bool, bytes]:
        self.reader.feed_data(data)
        return False, b""

    def feed_eof(self) -> None:
        self.reader.feed_eof()


def is_heartbeat(data: bytes) -> bool:
    """Whether this is one whole ping or pong. Those go on in a tab that nobody has looked at for days."""
    return len(data) >= 2 and data[0] in (PING, PONG) and len(data) == 2 + (data[1] & 0x7F) + (4 * (data[1] >> 7))


async def join(request: web.Request, response: web.StreamResponse, answer: ClientResponse, visit: Visit) -> None:
    """Until either side has closed."""
    assert answer.connection and answer.connection.protocol is not None
    protocol = answer.connection.protocol
    browser: Any = _RawEnd(request.protocol)
    pod = _RawEnd(protocol)
    protocol.set_parser(pod, pod.reader)
    if not protocol.connected:
        pod.feed_eof()
    request.protocol.set_parser(browser)
    response.force_close()
    await response.prepare(request)
    copies = [asyncio.create_task(_copy(source, sink, visit)) for source, sink in ((browser, pod), (pod, browser))]
    try:
        await asyncio.wait(copies, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for copy in copies:
            copy.cancel()


async def _copy(source: _RawEnd, sink: _RawEnd, visit: Visit) -> None:
    with suppress(ConnectionError):
        async for data in source.reader.iter_any():
            if not is_heartbeat(data):
                visit.note_traffic()
            await sink.writer.write(data)
