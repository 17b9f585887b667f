"""Overview pages that are left open, each asking for news as its own markup tells a browser to."""

import heapq
import html
import http.client
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from benchmarks.site import Site

THREADS = 16
_LIVE = re.compile(
    r'class="live"[^>]*? hx-get="([^"]+)"[^>]*? hx-trigger="[^"]*?every (\d+)s[^>]*? data-slowest="(\d+)"'
)


@dataclass
class OpenPage:
    cookie: str
    path: str = "/"
    period: int = 0  # 0 until it is loaded
    slowest: int = 0

    def pause(self, *, in_use: bool) -> int:
        """static/portal.js slows a page down to `slowest` while nobody touches it."""
        return self.period if in_use else max(self.period, self.slowest)

    def ask(self, connection: http.client.HTTPConnection) -> None:
        polling = {"HX-Request": "true"} if self.period else {}
        connection.request("GET", self.path, headers={"Cookie": self.cookie, **polling})
        answer = connection.getresponse()
        text = answer.read().decode()
        if answer.status != 204:
            live = _LIVE.search(text)
            assert answer.status == 200 and live, f"{self.path}: {answer.status}, without a part that polls"
            self.path, self.period, self.slowest = html.unescape(live[1]), int(live[2]), int(live[3])


def _ask(site: Site, page: OpenPage) -> float:
    started = time.monotonic()
    with closing(http.client.HTTPConnection(urlsplit(site.url).netloc, timeout=120)) as connection:
        page.ask(connection)
    return time.monotonic() - started


def sign_in(site: Site, count: int) -> list[OpenPage]:
    command, env = [sys.executable, "-m", "benchmarks.sessions", str(count)], site.stack.application.env
    cookies = json.loads(subprocess.check_output(command, env=env | {"PORTAL_LOG_LEVEL": "WARNING"}))
    return [OpenPage(cookie) for cookie in cookies]


def load(site: Site, pages: list[OpenPage]) -> None:
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(partial(_ask, site), pages))


def poll(site: Site, pages: list[OpenPage], seconds: float, *, in_use: bool) -> list[float]:
    """The time of each answer. The pages' turns are spread evenly, and a turn that is late is still taken."""
    start = time.monotonic()

    def browse(first: int) -> list[float]:
        own = range(first, len(pages), THREADS)
        turns = sorted((start + pages[n].pause(in_use=in_use) * n / len(pages), n) for n in own)
        answers = []
        while turns and turns[0][0] < start + seconds:
            due, number = turns[0]
            time.sleep(max(due - time.monotonic(), 0))
            answers.append(_ask(site, pages[number]))
            heapq.heapreplace(turns, (due + pages[number].pause(in_use=in_use), number))
        return answers

    with ThreadPoolExecutor(THREADS) as threads:
        answers = [answer for some in threads.map(browse, range(THREADS)) for answer in some]
    time.sleep(max(start + seconds - time.monotonic(), 0))
    return answers
