"""A page's WebSocket. Binary messages are output and input; text messages are JSON, and static/streams.js has them.

A browser takes in whatever it is sent, however far behind the page is. So the page says how much it has shown, and we
send only so far ahead.
"""

import asyncio
import json

from aiohttp import WSMsgType, web

from tenants.streams.containers import FoundContainer

AHEAD_BYTES = 256 * 1024
MESSAGE_BYTES = 32 * 1024
WAITING_MESSAGES = 128  # holds the longest paste, so that we go on hearing what is shown while a shell is slow to read
HEARTBEAT_SECONDS = 25  # within the minute after which most proxies close a silent connection

Size = tuple[int, int]  # columns and rows


class PageSocket:
    def __init__(self) -> None:
        self.response = web.WebSocketResponse(
            timeout=2, heartbeat=HEARTBEAT_SECONDS, max_msg_size=MESSAGE_BYTES, compress=False
        )
        self.input: asyncio.Queue[bytes | Size] = asyncio.Queue(WAITING_MESSAGES)
        self._ahead, self._shown = 0, asyncio.Event()

    async def listen(self) -> str:
        """Until the page goes, or sends what no page of ours would."""
        async for message in self.response:
            if message.type is WSMsgType.BINARY:
                await self.input.put(message.data)
                continue
            match _parsed(message.data) if message.type is WSMsgType.TEXT else None:
                case {"shown": int(count)} if count >= 0:
                    self._ahead -= count
                    self._shown.set()
                case {"size": [int(columns), int(rows)]} if 0 < columns < 10_000 and 0 < rows < 10_000:
                    await self.input.put((columns, rows))
                case _:
                    break
        return ""

    async def name(self, container: FoundContainer) -> None:
        """Before it is opened, so that the page can offer the others if that fails."""
        await self.response.send_json({"container": container.name, "containers": container.names})

    async def start(self) -> None:
        await self.response.send_json({"started": True})

    async def send(self, output: bytes) -> None:
        while self._ahead >= AHEAD_BYTES:
            self._shown.clear()
            await self._shown.wait()
        self._ahead += len(output)
        await self.response.send_bytes(output)

    async def end(self, sentence: str, *, failed: bool) -> None:
        try:
            async with asyncio.timeout(3):
                await self.response.send_json({"ended": sentence, "failed": failed})
                await self.response.close()
        except (ConnectionError, TimeoutError):
            await self.response.close(drain=False)


def _parsed(text: str) -> object:
    try:
        return json.loads(text) if len(text) < 100 else None
    except ValueError:
        return None
