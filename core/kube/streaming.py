"""The API server's two kinds of stream, for asyncio: a container's log, and a command run in it.

Both go out with a person's token. Both read from the API server only as fast as their caller reads from them.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager

import aiohttp

from core.kube import connection, kinds
from core.kube.kinds import Object
from core.kube.rest import READ_SECONDS, KubeError

CHUNK_BYTES = 64 * 1024
KEPT_ERROR_BYTES = 64 * 1024
# Each message starts with the number of its channel.
_PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")
_STDIN, _STDOUT, _STDERR, _STATUS, _RESIZE = (bytes([number]) for number in range(5))


class RemoteCommand:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self.errors = b""  # the start of its standard error
        self.status: Object | None = None  # once it has ended; None also if the connection broke

    @property
    def exit_code(self) -> int | None:
        """None if it has not ended, or never began."""
        if self.status and self.status.get("status") == "Success":
            return 0
        causes = ((self.status or {}).get("details") or {}).get("causes", ())
        return next((int(cause["message"]) for cause in causes if cause.get("reason") == "ExitCode"), None)

    async def write(self, data: bytes) -> None:
        await self._socket.send_bytes(_STDIN + data)

    async def resize(self, columns: int, rows: int) -> None:
        await self._socket.send_bytes(_RESIZE + json.dumps({"Width": columns, "Height": rows}).encode())

    async def keep_alive(self) -> None:
        await self._socket.ping()

    async def read(self) -> bytes:
        """More of its output, or nothing at the end. The status can overtake the last output, so that is no end."""
        while (message := await self._socket.receive()).type is aiohttp.WSMsgType.BINARY:
            channel, data = message.data[:1], message.data[1:]
            if channel == _STDOUT and data:
                return data
            if channel == _STDERR:
                self.errors += data[: KEPT_ERROR_BYTES - len(self.errors)]
            elif channel == _STATUS and data:
                self.status = json.loads(data)
        return b""


@asynccontextmanager
async def execute(
    token: str, namespace: str, pod: str, container: str, command: Sequence[str], *, tty: bool = False
) -> AsyncIterator[RemoteCommand]:
    flags = ("stdin", "stdout", "tty" if tty else "stderr")
    query = [("container", container), *((flag, "true") for flag in flags), *(("command", word) for word in command)]
    async with _session(token) as (session, root):
        async with asyncio.timeout(READ_SECONDS):
            socket = await session.ws_connect(
                f"{root}{kinds.POD.path(pod, namespace)}/exec",
                params=query,
                protocols=_PROTOCOLS,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )
        try:
            yield RemoteCommand(socket)
        finally:
            await socket.close()


async def log(token: str, namespace: str, pod: str, query: dict[str, str]) -> AsyncGenerator[bytes, None]:
    """The first chunk is empty, and says that the API server has agreed."""
    async with _session(token) as (session, root):
        async with asyncio.timeout(READ_SECONDS):
            response = await session.get(
                f"{root}{kinds.POD.path(pod, namespace)}/log", params=query, allow_redirects=False
            )
            if response.status != 200:
                raise KubeError(_reason(await response.content.read(4096)), response.status)
        async with response:
            yield b""
            async for chunk in response.content.iter_chunked(CHUNK_BYTES):
                yield chunk


def _reason(body: bytes) -> str:
    try:
        return str(json.loads(body)["message"])
    except (ValueError, KeyError, TypeError):
        return body.decode(errors="replace")


@asynccontextmanager
async def _session(token: str) -> AsyncIterator[tuple[aiohttp.ClientSession, str]]:
    cluster = await asyncio.to_thread(connection.current)
    try:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=cluster.tls()),
            headers={
                "Authorization": f"Bearer {token}",
                "User-Agent": connection.PAGES_AGENT,
                "Accept-Encoding": "identity",
            },
            timeout=aiohttp.ClientTimeout(connect=connection.CONNECT_SECONDS),
        ) as session:
            yield session, cluster.url
    except aiohttp.WSServerHandshakeError as error:  # its text would quote the token
        raise KubeError(f"The cluster refused the connection ({error.status}).", error.status) from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise KubeError(f"The connection to the cluster failed ({type(error).__name__}).") from None
