"""What the proxy remembers of each cookie, and for how long."""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from addons.apps.gateway.places import Obstacle, Place
from addons.apps.gateway.proxy.questions import LOCATE, NEW, RECHECK, NoAnswer, WebProcess

RECHECK_SECONDS = 20
# As multiples of that.
TRUSTED = 2.25  # an answer that could not be renewed: long enough for a restart, and well within a minute
ADDRESS = 0.1  # an address to open a connection to, since a pod's address goes to another pod when it ends
TICK = 0.05


class NotAllowed(Exception):
    pass


class Visit:
    """One browser on one host."""

    def __init__(self, web: WebProcess, label: str, cookie: str, recheck_seconds: float) -> None:
        self._web, self._names, self._period = web, {"label": label, "cookie": cookie}, recheck_seconds
        self._allowed_at = self._located_at = self._failed_at = self._reported_at = self.traffic_at = -math.inf
        self._place = Place(obstacle=Obstacle.UNKNOWN)
        self._asking: dict[bool, asyncio.Task[bool]] = {}
        self._open: set[asyncio.Transport] = set()
        self.refused, self.account, self.language = False, 0, ""

    @property
    def is_trusted(self) -> bool:
        return not self.refused and time.monotonic() < self._allowed_at + TRUSTED * self._period

    @property
    def is_needed(self) -> bool:
        return self.is_trusted or bool(self._asking)

    async def admit(self) -> None:
        if not self.is_trusted:
            await self._wait_for(locate=False)

    async def place(self, *, to_connect: bool = False) -> Place:
        """A connection that is open stays with its pod, whoever has the address now. So an older answer does for it."""
        most = self._period * (ADDRESS if to_connect or not self._place.pod else 2)
        age = time.monotonic() - self._located_at
        if age > most:
            await self._wait_for(locate=True)
        elif age > most / 2:
            self._start(locate=True)  # so that steady traffic never waits
        return self._place

    @contextmanager
    def holding(self, connection: asyncio.Transport) -> Iterator[None]:
        if not self.is_trusted:  # the answer was too long in coming, so this visit may be forgotten already
            raise NoAnswer
        self._open.add(connection)
        try:
            yield
        finally:
            self._open.discard(connection)

    def note_traffic(self) -> None:
        self.traffic_at = time.monotonic()

    def review(self) -> None:
        now = time.monotonic()
        if not self.is_trusted:
            self._cut()
        elif self._open or self.traffic_at > self._reported_at:
            is_due = now > self._allowed_at + self._period and now > self._failed_at + ADDRESS * self._period
            if is_due:
                self._start(locate=False)

    def _cut(self) -> None:
        for connection in self._open:
            connection.abort()

    def _start(self, *, locate: bool) -> asyncio.Task[bool]:
        if locate not in self._asking:
            self._asking[locate] = asyncio.create_task(self._ask(locate))
        return self._asking[locate]

    async def _wait_for(self, *, locate: bool) -> None:
        answered = await asyncio.shield(self._start(locate=locate))  # other requests wait for it too
        if self.refused:
            raise NotAllowed
        if not answered:
            raise NoAnswer

    async def _ask(self, locate: bool) -> bool:
        kind, now = LOCATE if locate else RECHECK if self.is_trusted else NEW, time.monotonic()
        idle = round(now - self.traffic_at) if self.traffic_at > self._reported_at else ""
        try:
            sent, answer = await self._web.ask(kind, "gateway-check", **self._names, locate=locate, idle_seconds=idle)
        except NoAnswer:
            self._failed_at = time.monotonic()
            return False
        finally:
            del self._asking[locate]
        if not answer["allowed"]:
            self.refused = True
            self._cut()
            return True
        self.account, self.language = answer["account"], answer.get("language", "")
        self._allowed_at, self._reported_at = max(self._allowed_at, sent), now
        if locate:
            found = Place(**answer["place"])
            # While the cluster is silent, connections that are open go on, and no new one is made.
            is_silent = found.obstacle == Obstacle.UNKNOWN
            self._place = replace(self._place, address="", obstacle=found.obstacle) if is_silent else found
            self._located_at = time.monotonic() if is_silent else sent
        return True


class Visits:
    def __init__(self, web: WebProcess, recheck_seconds: float) -> None:
        self._web, self._period = web, recheck_seconds
        self._known: dict[tuple[str, str], Visit] = {}

    async def admit(self, label: str, cookie: str) -> Visit:
        """Raises `NotAllowed` or `NoAnswer`."""
        visit = self._known.get((label, cookie))
        if not visit or visit.refused:
            visit = self._known[label, cookie] = Visit(self._web, label, cookie, self._period)
        await visit.admit()
        return visit

    async def review_for_ever(self) -> None:
        with suppress(asyncio.CancelledError):
            while True:
                await asyncio.sleep(TICK * self._period)
                for visit in self._known.values():
                    visit.review()
                self._known = {key: visit for key, visit in self._known.items() if visit.is_needed}
