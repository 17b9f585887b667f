"""What the gateway adds to a request, and pages while it holds 200 WebSockets. It runs a node, so it needs root."""

import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPResponse
from statistics import median
from typing import Any
from urllib.parse import urlsplit

from addons.apps.gateway import addresses
from addons.apps.gateway.proxy.visits import RECHECK_SECONDS
from benchmarks import usage
from benchmarks.report import Report, p95
from benchmarks.site import Site, fresh_site, people, wait_until
from core.kube.kinds import POD, SERVICE, Kind
from portal.local import tls
from portal.local.node import configuration, image, relay
from portal.local.state import HOST

SOCKETS, REQUESTS = 200, 300
STUDENT, NAMESPACE, HTTP_PORT, ECHO_PORT = "g00000", "tenant-g00000", 8080, 8081
# BusyBox's httpd closes each connection, which is the gateway's slower case. The other port echoes after the handshake.
PROGRAM = rf"""cd /tmp; head -c 4096 /dev/zero >index.html; httpd -p {HTTP_PORT}
cat >echo.sh <<'END'
while read -r line && [ ${{#line}} -gt 1 ]; do :; done
printf 'HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n'
exec cat
END
exec nc -ll -p {ECHO_PORT} -e sh echo.sh"""
FRAME = b"\x81\x85\0\0\0\0hello"
SIGN_IN = f"""
from django.test import Client
from tenants.accounts.services import Identity
from tenants.accounts.sign_in import sign_in
client = Client()
client.force_login(sign_in(Identity("{STUDENT}", "{STUDENT}", "{STUDENT}@example.org", True, "Test", "Test", False)))
print(client.session.session_key)
"""


class _Student:
    """Their pod runs. They connect from inside the node, so that the local stack's relay is not measured."""

    def __init__(self, site: Site) -> None:
        assert site.stack.node
        self.site, self.browser = site, tls.loopback_session()
        self.new_socket = relay.sockets_in(site.stack.node.network)
        self.gateway = (configuration.ADDRESS, site.stack.state.port("gateway"))
        site.add(people("g", 1))
        key = site.stack.application.manage("shell", "-c", SIGN_IN).stdout.split()[-1]
        self.session = {"Cookie": f"sessionid={key}"}
        site.wait_synced()
        limits = {"limits": {"cpu": "2", "memory": "512Mi"}, "requests": {"cpu": "10m"}}
        container = {"name": "main", "image": image.IMAGE, "command": ["sh", "-c", PROGRAM], "resources": limits}
        ports = [{"name": f"port-{port}", "port": port} for port in (HTTP_PORT, ECHO_PORT)]
        self._create(POD, labels={"app": "web"}, spec={"containers": [container]})
        self._create(SERVICE, spec={"selector": {"app": "web"}, "ports": ports})

    def _create(self, kind: Kind, **body: Any) -> None:
        """A namespace takes nothing until its quota is counted, hence the further tries."""
        cluster = self.site.cluster
        url = cluster.url + kind.path(namespace=NAMESPACE)
        wait_until(lambda: cluster.session.post(url, json=kind.new("web", **body), timeout=60).ok, 0.2)

    def connect(self, address: tuple[str, int]) -> socket.socket:
        connection = self.new_socket()
        connection.settimeout(60)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.connect(address)
        return connection

    def open(self, port: int) -> dict[str, str]:
        """Press "Open". Returns the headers of a request to the target."""
        url, cookie = self.site.url + addresses.open_url(NAMESPACE, "web", port), ""
        for _ in range(2):
            there = urlsplit(self.browser.get(url, headers=self.session, allow_redirects=False).headers["Location"])
            local = there._replace(netloc=f"{HOST}:{there.port}").geturl()
            answer = self.browser.get(local, headers={"Host": there.netloc, "Cookie": cookie}, allow_redirects=False)
            url, cookie = answer.headers["Location"], answer.headers["Set-Cookie"].partition(";")[0]
        return {"Host": there.netloc, "Cookie": cookie, "Origin": f"http://{there.netloc}"}

    def get(self, connection: socket.socket, headers: dict[str, str]) -> HTTPResponse:
        client = HTTPConnection(HOST)
        client.sock = connection
        client.request("GET", "/", headers=headers)
        answer = client.getresponse()
        answer.read()
        client.sock = None  # or it would close it
        return answer


def _milliseconds(call: Callable[[], object]) -> float:
    started = time.monotonic()
    assert call()
    return (time.monotonic() - started) * 1000


def _requests(student: _Student, report: Report) -> None:
    headers = student.open(HTTP_PORT)
    with closing(student.connect(student.gateway)) as kept:  # as an ingress proxy keeps one
        wait_until(lambda: student.get(kept, headers).status == 200, 0.2)
        [pod] = student.site.listed(POD.path(namespace=NAMESPACE))

        def turn() -> tuple[float, float]:
            with closing(student.new_socket()) as direct:
                alone = _milliseconds(
                    lambda: not direct.connect_ex((pod["status"]["podIP"], HTTP_PORT)) and student.get(direct, {})
                )
            return alone, _milliseconds(lambda: student.get(kept, headers).status == 200)

        runs = [list(map(p95, zip(*(turn() for _ in range(REQUESTS)), strict=True))) for _ in range(report.runs)]
    direct, through = map(median, zip(*runs, strict=True))
    detail = f"{through:.1f} ms through it, {direct:.1f} ms straight to the pod"
    report.add("The gateway adds to a request, p95", through - direct, 5, "ms", detail)


def _echoes(connection: socket.socket) -> bool:
    with suppress(OSError):
        return connection.recv(len(FRAME), socket.MSG_WAITALL) == FRAME
    return False


def _sockets(student: _Student, report: Report) -> None:
    """Each has a cookie of its own, so it is checked apart as another person's would be. Each speaks once a second."""
    site, pages, lost = student.site, [], set()
    with ExitStack() as connections:
        held = [connections.enter_context(student.connect(student.gateway)) for _ in range(SOCKETS)]
        for connection in held:
            upgrade = student.open(ECHO_PORT) | {"Connection": "Upgrade", "Upgrade": "websocket"}
            assert student.get(connection, upgrade).status == 101

        def dashboard() -> bool:
            return student.browser.get(site.url, headers=student.session, allow_redirects=False).status_code == 200

        with usage.timed(site.processes) as cost:
            start = time.monotonic()
            for tenth in range((RECHECK_SECONDS + 2) * 10):
                time.sleep(max(start + tenth / 10 - time.monotonic(), 0))
                for connection in (speaking := held[tenth % 10 :: 10]):
                    with suppress(OSError):
                        connection.sendall(FRAME)
                pages.append(_milliseconds(dashboard))
                lost |= {connection for connection in speaking if not _echoes(connection)}
        memory = usage.peak_megabytes(site.processes)["gateway"]
    report.add(
        f"WebSockets lost, of {SOCKETS} held for {cost.seconds:.0f} s", len(lost), 0, "", f"gateway {memory:.0f} MB"
    )
    report.add("Dashboard meanwhile, p95", p95(pages), 100, "ms", str(cost))


def measure(report: Report) -> None:
    with fresh_site(node=True) as site:
        student = _Student(site)
        with student.browser:
            _requests(student, report)
            _sockets(student, report)
