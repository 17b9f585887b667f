"""The streams process's memory while a gigabyte goes through it. It runs a node, so it needs root."""

import asyncio
import html
import io
import re
import time
from contextlib import suppress
from typing import Any
from zipfile import ZipFile

import aiohttp

from benchmarks import usage
from benchmarks.gateway import NAMESPACE, SIGN_IN
from benchmarks.report import Report, p95
from benchmarks.site import Site, fresh_site, people, wait_until
from core.kube.kinds import CLAIM, POD, Kind
from portal.local.node import image

GIGABYTE = 10**9
PROGRAM = f"truncate -s {GIGABYTE} /work/large; sleep 1d"  # sparse, so it takes no disk
# The node keeps logs in memory, so the log comes in parts. Its lines hold HTML and a control character.
PART = 20_000_000
PRINT = rb"""yes "$(printf '<b>\a'; head -c 8000 /dev/zero | tr '\0' x)" | head -c %d >/proc/1/fd/1""" % PART
PAGES = f"/workloads/{NAMESPACE}/"


def _start_pod(site: Site) -> None:
    def create(kind: Kind, **spec: Any) -> None:
        url = site.cluster.url + kind.path(namespace=NAMESPACE)
        wait_until(lambda: site.cluster.session.post(url, json=kind.new("work", spec=spec), timeout=60).ok, 0.2)

    size = {"limits": {"cpu": "1", "ephemeral-storage": "20Gi"}, "requests": {"cpu": "10m", "ephemeral-storage": "1Mi"}}
    container = {"name": "main", "image": image.IMAGE, "command": ["sh", "-c", PROGRAM], "resources": size}
    create(CLAIM, accessModes=["ReadWriteOnce"], resources={"requests": {"storage": "2Gi"}})
    create(
        POD,
        containers=[container | {"volumeMounts": [{"name": "work", "mountPath": "/work"}]}],
        volumes=[{"name": "work", "persistentVolumeClaim": {"claimName": "work"}}],
    )
    wait_until(lambda: site.listed(POD.path(namespace=NAMESPACE))[0]["status"]["phase"] == "Running", 0.2)


async def _connect(site: Site, browser: aiohttp.ClientSession, page: str) -> aiohttp.ClientWebSocketResponse:
    async with browser.get(f"{site.url}{PAGES}pods/work/{page}/") as answer:
        [address] = re.findall('data-socket="(.*?)"', await answer.text())
    socket = await browser.ws_connect(html.unescape(address), origin=site.url)
    while "started" not in (message := await socket.receive_json()):
        assert "ended" not in message, message
    return socket


async def _type(shell: aiohttp.ClientWebSocketResponse, echoes: list[float]) -> None:
    while True:
        started = time.monotonic()
        await shell.send_bytes(b"#")
        while b"#" not in await shell.receive_bytes():
            pass
        echoes.append((time.monotonic() - started) * 1000)
        await asyncio.sleep(0.2)


async def _answer_pings(shell: aiohttp.ClientWebSocketResponse, after: asyncio.Task[None]) -> None:
    await asyncio.wait([after])
    async for _message in shell:
        pass


async def _show(log: aiohttp.ClientWebSocketResponse) -> int:
    """One part, or what the kubelet's rotation has left of it."""
    shown = 0
    with suppress(TimeoutError):
        while shown < PART * 0.99:
            shown += (count := len(await log.receive_bytes(timeout=10)))
            await log.send_json({"shown": count})
    assert shown
    return shown


async def _measure(site: Site, report: Report, session_key: str) -> None:
    def memory() -> float:
        return usage.peak_megabytes(site.processes)["streams"]

    async with aiohttp.ClientSession(
        headers={"Cookie": f"sessionid={session_key}"}, timeout=aiohttp.ClientTimeout(), raise_for_status=True
    ) as browser:
        shell, echoes = await _connect(site, browser, "terminal"), list[float]()
        typing, before = asyncio.create_task(_type(shell, echoes)), memory()
        # A redirect to another port would lose the cookie.
        async with browser.get(f"{site.url}{PAGES}volumes/work/download/", allow_redirects=False) as answer:
            address = answer.headers["Location"]
        with usage.timed(site.processes) as cost:
            async with browser.get(address, allow_redirects=False) as answer:
                archive = await answer.read()
        assert answer.status == 200, answer.headers["Location"]
        assert ZipFile(io.BytesIO(archive)).getinfo("work/large").file_size == GIGABYTE
        report.add("Streams: memory added by a volume of 1 GB", memory() - before, 32, "MB", str(cost))
        assert not typing.done()
        typing.cancel()
        answering = asyncio.create_task(_answer_pings(shell, after=typing))
        report.add("A key's echo meanwhile, p95", p95(echoes), 100, "ms")

        log, shown = await _connect(site, browser, "log/follow"), 0
        with usage.timed(site.processes) as cost:
            while shown < GIGABYTE:
                await shell.send_bytes(b"\n" + PRINT + b"\n")
                shown += await _show(log)
        answering.cancel()
        detail = f"{memory():.0f} MB in all; {cost}"
        report.add("Streams: memory added by that and a followed log of 1 GB", memory() - before, 32, "MB", detail)


def measure(report: Report) -> None:
    with fresh_site(node=True, settings={"PORTAL_ADDONS": ""}) as site:
        site.add(people("g", 1))
        session_key = site.stack.application.manage("shell", "-c", SIGN_IN).stdout.split()[-1]
        site.wait_synced()
        _start_pod(site)
        asyncio.run(_measure(site, report, session_key))
