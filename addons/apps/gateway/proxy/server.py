"""What happens to each request: whose host is it, who sent it, may they, and on to the pod."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator

from aiohttp import web

from addons.apps.gateway import addresses
from addons.apps.gateway.places import Obstacle
from addons.apps.gateway.proxy import hand_over, headers, pages, websockets
from addons.apps.gateway.proxy.forwarding import HEADER_BYTES, Forwarder
from addons.apps.gateway.proxy.questions import NoAnswer, WebProcess
from addons.apps.gateway.proxy.visits import NotAllowed, Visits

MAX_OPEN = 300  # requests and WebSockets of one person


class GatewayServer:
    def __init__(self, web_url: str, recheck_seconds: float) -> None:
        self._web_url, self._recheck_seconds = web_url, recheck_seconds
        self._open: Counter[int] = Counter()

    async def running(self, app: web.Application) -> AsyncIterator[None]:
        self._portal, self._forwarder = WebProcess(self._web_url), Forwarder()
        self._visits = Visits(self._portal, self._recheck_seconds)
        reviews = asyncio.create_task(self._visits.review_for_ever())
        yield
        reviews.cancel()
        await self._forwarder.close()
        await self._portal.close()

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if not (label := addresses.label_of(request.headers.get("Host", ""))):
            return web.Response(text="ok\n") if request.path == "/healthz" else pages.show(request, pages.UNKNOWN_PATH)
        if headers.is_foreign(request.method, request.headers, addresses.origin(label)):
            return pages.show(request, pages.FOREIGN)
        is_navigation = headers.is_navigation(request.method, request.headers)
        try:
            if not request.path.startswith(addresses.OWN_PATHS):
                return await self._forward(request, label)
            if is_navigation and request.path == addresses.START:
                return hand_over.start(label, request.query.get("next", "/"))
            if is_navigation and request.path == addresses.ENTER:
                return await hand_over.enter(request, label, self._portal, self._visits)
            return pages.show(request, pages.UNKNOWN_PATH)
        except NotAllowed:  # the portal has them sign in, or tells them that there is no such page
            return hand_over.start(label, request.raw_path) if is_navigation else pages.show(request, pages.SIGNED_OUT)
        except NoAnswer:
            return pages.show(request, pages.FOR_OBSTACLE[Obstacle.UNKNOWN])

    async def _forward(self, request: web.Request, label: str) -> web.StreamResponse:
        visit = await hand_over.visit_of(request, label, self._visits)
        request[pages.LANGUAGE] = visit.language
        if self._open[visit.account] >= MAX_OPEN or not request.transport:
            return pages.show(request, pages.CROWDED)
        self._open[visit.account] += 1
        try:
            with visit.holding(request.transport):
                return await self._forwarder.forward(request, visit, addresses.origin(label))
        finally:
            self._open[visit.account] -= 1
            if not self._open[visit.account]:
                del self._open[visit.account]


def application(web_url: str, recheck_seconds: float) -> web.Application:
    limits = {"read_bufsize": websockets.BUFFER_BYTES, "max_line_size": HEADER_BYTES, "max_field_size": HEADER_BYTES}
    gateway = GatewayServer(web_url, recheck_seconds)
    app = web.Application(handler_args={"auto_decompress": False, **limits})
    app.cleanup_ctx.append(gateway.running)
    app.router.add_route("*", r"/{path:[\s\S]*}", gateway.handle)
    return app
