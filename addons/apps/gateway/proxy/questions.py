"""Asking the web process."""

import asyncio
import logging
import time
from typing import Any

import aiohttp
from django.urls import reverse

logger = logging.getLogger(__name__)

SECONDS = 8  # for an answer, with the wait for a turn
COMPLAINT_SECONDS = 10

# Each kind of question waits apart, and together they take fewer threads than a web process has. So neither made-up
# cookies nor a cluster that does not answer can hold up the rechecks that keep people's connections open.
NEW, RECHECK, LOCATE = "new", "recheck", "locate"
AT_ONCE = {NEW: 2, RECHECK: 2, LOCATE: 3}


class NoAnswer(Exception):
    pass


class WebProcess:
    def __init__(self, url: str) -> None:
        self._url, self._complained = url, -float("inf")
        self._turns = {kind: asyncio.Semaphore(count) for kind, count in AT_ONCE.items()}
        # The browser's own request came over https. Without this header the portal would send us there.
        headers = {"X-Forwarded-Proto": "https"}
        self._session = aiohttp.ClientSession(headers=headers, cookie_jar=aiohttp.DummyCookieJar())

    async def close(self) -> None:
        await self._session.close()

    async def ask(self, kind: str, route: str, **fields: object) -> tuple[float, dict[str, Any]]:
        """When the question was sent, and the answer. That is as old as the answer may be."""
        try:
            async with asyncio.timeout(SECONDS), self._turns[kind]:
                sent = time.monotonic()
                try:
                    return sent, await self._post(route, fields)
                except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError):  # it had closed an idle connection
                    return sent, await self._post(route, fields)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            if time.monotonic() > self._complained + COMPLAINT_SECONDS:
                self._complained = time.monotonic()
                logger.warning("The web process at %s gives no answer: %s %s", self._url, type(error).__name__, error)
            raise NoAnswer from error

    async def _post(self, route: str, fields: dict[str, object]) -> dict[str, Any]:
        url = self._url + reverse(route)
        async with self._session.post(url, data=fields, allow_redirects=False, raise_for_status=True) as response:
            return await response.json()
