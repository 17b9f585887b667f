"""Who gets a stream, and for how long. The server is the real one; what it carries here is made up by the test.

Real shells, logs and volumes are in tests/addons/apps/node/.
"""

import asyncio
import html
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import aiohttp
import pytest
from aiohttp.test_utils import TestClient, TestServer
from django.db import OperationalError
from django.test import Client
from django.utils import timezone

from core.actor import SHELL
from core.errors import Fault
from core.sync.models import Heartbeat, ManagedNamespace
from portal.signin import sessions
from portal.signin.models import Logout
from tenants import services as tenants
from tenants.models import Account
from tenants.streams import logs, server, sockets, supervision, terminals, threads, tickets
from tests.factories import make_person

POD = "/workloads/tenant-ada/pods/web-0/"
ORIGIN = "http://testserver"
CHUNK = b"<script>" * 8192


class Browser:
    def __init__(self, name):
        self.account, self.client = make_person(name), Client()
        self.client.force_login(self.account)
        self.cookie = {"Cookie": f"sessionid={self.client.session.session_key}"}

    def address(self, page):
        answer = self.client.get(POD + page, headers={"Referer": f"{ORIGIN}/keys/?a=1"})
        url = answer.get("Location") or html.unescape(re.search('data-socket="(.*?)"', answer.text)[1])
        return urlsplit(url)._replace(scheme="", netloc="").geturl()

    def connect(self, site, address, origin=ORIGIN):
        return site.ws_connect(address, headers=self.cookie, origin=origin)

    def download(self, site, address):
        return site.get(address, headers=self.cookie, allow_redirects=False)


@pytest.fixture
def ada(transactional_db, settings, monkeypatch):
    settings.PORTAL_STREAMS_CHECK_SECONDS = 0.05
    browser = Browser("ada")
    ManagedNamespace.objects.update(state="ready", uid="1")
    with ThreadPoolExecutor(1) as one:  # a database in memory takes no writer beside a reader
        for name in ("_calls", "_checks"):
            monkeypatch.setattr(threads, name, one)
        yield browser


@pytest.fixture
def flood(monkeypatch):
    """Makes each shell and log 1 GiB long. Holds the size of each chunk that was asked for."""
    made = []

    async def read(*_, **__):
        for _ in range(2**30 // len(CHUNK)):
            made.append(len(CHUNK))
            yield CHUNK

    async def run(page, *_):
        async for chunk in read():
            await page.send(chunk)

    monkeypatch.setattr(logs, "read", read)
    monkeypatch.setattr(terminals, "run", run)
    return made


@asynccontextmanager
async def serving():
    async with asyncio.timeout(60), TestClient(TestServer(server.application())) as site:
        yield site


async def ending(socket):
    async for message in socket:
        if message.type is aiohttp.WSMsgType.TEXT:
            return message.json()["ended"]
    return None


def test_a_socket_needs_its_own_ticket_cookie_and_origin(ada, flood, monkeypatch):
    bob, address, for_log = Browser("bob"), ada.address("terminal/"), ada.address("log/follow/")

    async def status(browser, address, origin=ORIGIN):
        async with serving() as site:
            try:
                async with browser.connect(site, address, origin):
                    return 101
            except aiohttp.WSServerHandshakeError as error:
                return error.status

    assert asyncio.run(status(ada, address)) == 101
    assert ada.client.session.session_key not in address
    for attempt in (
        (bob, address),
        (ada, "/streams/terminal"),
        (ada, for_log.replace("/log?", "/terminal?")),
        (ada, address, None),
        (ada, address, "null"),
        (ada, address, "http://testserver:81"),
        (ada, address, "http://web.apps.testserver"),
    ):
        assert asyncio.run(status(*attempt)) == 403, attempt
    monkeypatch.setattr(tickets, "LIFETIME_SECONDS", -1)
    assert asyncio.run(status(ada, address)) == 403


def sign_out_at_keycloak(ada):
    session = ada.client.session
    session[sessions.ORIGIN] = {"sid": "one", "sub": ada.account.sub, "iat": 1}
    session.save()
    Logout.objects.create(sid="one", sub=ada.account.sub, at=timezone.now())


@pytest.mark.parametrize(
    ("change", "sentence"),
    [
        (lambda ada: ada.client.logout(), "Your session has ended"),
        (sign_out_at_keycloak, "Your session has ended"),
        (lambda ada: tenants.suspend(actor=SHELL, tenant=ada.account.tenant), "Your session has ended"),
        (lambda ada: ManagedNamespace.objects.update(state="frozen"), "You no longer have access"),
    ],
    ids=["sign-out", "keycloak", "suspension", "access"],
)
def test_what_is_open_ends_with_the_session_or_the_access(ada, flood, change, sentence):
    shell, file = ada.address("terminal/"), ada.address("log/download/")

    async def visit():
        async with serving() as site, ada.connect(site, shell) as socket, ada.download(site, file) as download:
            assert await socket.receive_bytes() == CHUNK
            await threads.call(change, ada)
            assert sentence in await ending(socket)
            with pytest.raises(aiohttp.ClientPayloadError):
                while await download.content.readany():
                    await asyncio.sleep(0.01)
            async with ada.connect(site, shell) as again:
                assert "ended" in await again.receive_json()

    asyncio.run(visit())


def test_a_stream_outlasts_the_database_only_for_a_while(ada, flood, monkeypatch):
    address, failures = ada.address("terminal/"), []

    def fail(session_key):
        failures.append(session_key)
        raise OperationalError

    async def visit():
        async with serving() as site, ada.connect(site, address) as socket:
            await socket.receive_bytes()
            monkeypatch.setattr(supervision, "UNCONFIRMED_SECONDS", 1)
            monkeypatch.setattr(supervision.sessions, "account_of", fail)
            return await ending(socket)

    assert "could not be confirmed" in asyncio.run(visit())
    assert failures


def test_a_gigabyte_is_read_only_as_fast_as_it_is_shown_or_saved(ada, flood):
    shell, file = ada.address("terminal/"), ada.address("log/download/")

    async def until_still():
        before = None
        while before != (before := sum(flood)):
            await asyncio.sleep(0.2)
        return before

    async def visit():
        async with serving() as site, ada.connect(site, shell) as socket:
            await socket.receive_bytes()
            assert await until_still() == sockets.AHEAD_BYTES + len(CHUNK)
            await socket.send_json({"shown": len(CHUNK)})
            assert await until_still() == sockets.AHEAD_BYTES + 2 * len(CHUNK)
            async with ada.download(site, file):
                assert await until_still() < 2**25  # what the two sockets hold

    asyncio.run(visit())


def test_a_download_is_never_shown_in_the_browser(ada, flood):
    address = ada.address("log/download/?container=main&previous=1")

    async def headers():
        async with serving() as site, ada.download(site, address) as download:
            return download.headers

    found = asyncio.run(headers())
    assert found["Content-Disposition"] == 'attachment; filename="web-0-main-previous.log"'
    assert (found["Content-Type"], found["X-Content-Type-Options"]) == ("application/octet-stream", "nosniff")
    assert "sandbox" in found["Content-Security-Policy"]
    assert Heartbeat.objects.filter(name="streams").exists()


def test_a_download_that_cannot_start_leads_back_and_says_why(ada, monkeypatch):
    async def read(*_, **__):
        raise Fault("The <b>cause</b>.")
        yield

    monkeypatch.setattr(logs, "read", read)
    bob, address = Browser("bob"), ada.address("log/download/")

    async def sent_to(browser):
        async with serving() as site, browser.download(site, address) as download:
            return urlsplit(download.headers["Location"])._replace(scheme="", netloc="").geturl()

    page = ada.client.get(asyncio.run(sent_to(ada)), follow=True)
    assert page.redirect_chain == [("/keys/?a=1", 302)] and "The &lt;b&gt;cause" in page.text
    assert "This link has run out" in bob.client.get(asyncio.run(sent_to(bob)), follow=True).text


def test_a_person_has_only_so_many_streams(ada, flood, settings, monkeypatch):
    settings.PORTAL_STREAMS_PER_PERSON = 2
    monkeypatch.setattr(supervision, "DOWNLOADS_PER_PERSON", 1)
    shell, file = ada.address("terminal/"), ada.address("log/download/")

    async def opens(site):
        async with ada.connect(site, shell) as socket:
            return (await socket.receive()).type is aiohttp.WSMsgType.BINARY

    async def visit():
        async with serving() as site, ada.download(site, file) as first:
            async with ada.download(site, file) as second:
                assert (first.status, second.status) == (200, 303)
            async with ada.connect(site, shell) as socket:
                await socket.receive_bytes()
                async with ada.connect(site, shell) as third:
                    assert "You have 2 terminals, logs and downloads open" in await ending(third)
            while not await opens(site):
                await asyncio.sleep(0.05)

    asyncio.run(visit())


def test_a_terminal_speaks_its_persons_language(ada, flood):
    Account.objects.update(language="de")
    address = ada.address("terminal/")

    async def visit():
        async with serving() as site, ada.connect(site, address) as socket:
            await socket.receive_bytes()
            await site.app.shutdown()
            return await ending(socket)

    assert asyncio.run(visit()).startswith("Das Portal")


def test_a_page_is_told_of_a_restart_and_nonsense_ends_its_socket(ada, flood):
    address = ada.address("terminal/")

    async def visit():
        async with serving() as site:
            for nonsense in ("{", '{"size": [0, 1]}', '{"shown": "all"}', "[" * 5000):
                async with ada.connect(site, address) as socket:
                    await socket.send_str(nonsense)
                    assert await ending(socket) == ""
            async with ada.connect(site, address) as socket:
                await socket.receive_bytes()
                await site.app.shutdown()
                assert "The portal is restarting" in await ending(socket)

    asyncio.run(visit())


def test_only_the_terminals_page_allows_inline_styles(ada, settings):
    settings.PORTAL_STREAMS_PORT = 8001
    shell, log = (ada.client.get(POD + page)["Content-Security-Policy"] for page in ("terminal/", "log/follow/"))
    assert re.findall(r"([\w-]+) [^;]*unsafe", shell) == ["style-src"] and "unsafe" not in log
    assert "ws://testserver:8001" in shell and "ws://testserver:8001" in log
    assert ada.client.get(f"{POD}terminal/?container=<b>").status_code == 404


def test_a_followed_log_is_text_wherever_its_chunks_are_cut():
    raw = "\x1b[31mé\x1b[0m\r\n\x07<b>\u202e".encode() + b"\xff\x1b"

    class Page:
        shown = b""

        async def send(self, output):
            self.shown += output

    async def chunks(cut):
        yield raw[:cut]
        yield raw[cut:]

    for cut in range(len(raw)):
        asyncio.run(logs._show(page := Page(), chunks(cut)))
        assert page.shown.decode() == "é\n\\x07<b>\\u202e\ufffd\\x1b"
