"""A small web app on loopback, which stands where a pod's program would."""

import asyncio
import gzip
import hashlib
from contextlib import contextmanager
from threading import Thread

from aiohttp import web

from portal.local.state import HOST, free_port

MEGABYTE = b"x" * 2**20


class LoopbackApp:
    def __init__(self, port):
        self.port, self.seen = port, []

    async def handle(self, request):
        self.seen.append(request.path)
        return await getattr(self, request.path.strip("/").partition("/")[0] or "home", self.echo)(request)

    async def home(self, request):
        return web.Response(text="<title>App</title><h1>Hello from the pod</h1>", content_type="text/html")

    async def echo(self, request):
        digest, size = hashlib.sha256(), 0
        async for chunk in request.content.iter_any():
            digest.update(chunk)
            size += len(chunk)
        said = {"method": request.method, "target": request.raw_path, "headers": dict(request.headers)}
        return web.json_response(said | {"size": size, "digest": digest.hexdigest(), "port": self.port})

    async def headers(self, request):
        return web.Response(text="ok", headers=list(request.query.items()))

    async def packed(self, request):
        return web.Response(body=gzip.compress(b"packed", mtime=0), headers={"Content-Encoding": "gzip"})

    async def download(self, request):
        response = web.StreamResponse()
        await response.prepare(request)
        for _ in range(int(request.query["megabytes"])):
            await response.write(MEGABYTE)
        if "break" in request.query:
            request.transport.abort()
        while "endless" in request.query:
            await response.write(b".")
            await asyncio.sleep(0.1)
        return response

    async def socket(self, request):
        socket = web.WebSocketResponse(protocols=["chat"], max_msg_size=0)
        await socket.prepare(request)
        async for message in socket:
            if message.data == "bye":
                await socket.close(code=4321)
            else:
                await (socket.send_str if isinstance(message.data, str) else socket.send_bytes)(message.data)
        return socket


@contextmanager
def running_app(port=None):
    app, loop = LoopbackApp(port or free_port()), asyncio.new_event_loop()

    async def start():
        server = web.Server(app.handle, handler_cancellation=True, auto_decompress=False)
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, HOST, app.port).start()
        return runner

    thread = Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runner = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield app
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
