"""A real gateway process, the portal's web side in this process, and people who use both."""

import socket
import sys
from http.cookies import SimpleCookie
from threading import RLock, Thread
from urllib.parse import urljoin, urlsplit

import websocket
from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer
from django.db import connections
from django.test import Client
from django.test.testcases import QuietWSGIRequestHandler

from addons.apps.gateway import addresses
from core.kube import kinds
from portal.local import tls
from portal.local.application import interpreter_env
from portal.local.process import Process
from portal.local.state import HOST
from tests.servers.lab import pod
from tests.servers.waiting import wait_until

RECHECK_SECONDS = 2
READY = {"phase": "Running", "podIP": HOST, "hostIP": "192.0.2.7", "conditions": [{"type": "Ready", "status": "True"}]}
PAGE = {"Accept": "text/html"}


class GatewaySite:
    """The web side shares the test's database connection. So change rows only while you hold `turn`."""

    def __init__(self, state):
        self.turn, self.is_up, self._portal = RLock(), False, WSGIHandler()
        self.answers, self.signed_in_paths = 0, []  # to the gateway's checks; requests that came with a session
        self._database = connections["default"]
        shared = {"default": self._database}
        self._web = ThreadedWSGIServer((HOST, state.port("web")), QuietWSGIRequestHandler, connections_override=shared)
        self._web.set_app(self._answer)
        self.url, self.port = f"http://{HOST}:{state.port('web')}", state.port("gateway")
        self.settings = {"PORTAL_URL": self.url, "PORTAL_APPS_DOMAIN": f"apps.localhost:{self.port}"}
        flags = [f"--bind={HOST}:{self.port}", f"--web={self.url}", f"--recheck-seconds={RECHECK_SECONDS}"]
        env = interpreter_env() | self.settings | {"PORTAL_ADDONS": "apps"}
        command = [sys.executable, "-m", "portal", "gateway", *flags]
        self.process = Process("gateway", command, state.root, state.log("gateway"), self._serves, env)

    def __enter__(self):
        self._database.inc_thread_sharing()
        Thread(target=self._web.serve_forever, daemon=True).start()
        self.process.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self._web.shutdown()
        self._web.server_close()
        self._database.dec_thread_sharing()

    def _answer(self, environ, start_response):
        with self.turn:
            if self.is_up:
                self.answers += environ["PATH_INFO"] == "/gateway/check/"
                if "sessionid=" in environ.get("HTTP_COOKIE", ""):
                    self.signed_in_paths.append(environ["PATH_INFO"])
                return self._portal(environ, start_response)
        start_response("503 Service Unavailable", [("Content-Length", "0")])
        return [b""]

    def _serves(self):
        with tls.loopback_session() as session:
            return session.get(f"http://{HOST}:{self.port}/healthz", timeout=60).ok


class Person:
    """Keeps each host's cookies apart and follows redirects, as a browser does. Every request goes to loopback."""

    def __init__(self, site, account=None):
        self.site, self.account, self.cookies, self.client = site, account, {HOST: {}}, Client()
        self.origin, self.visited = "", []
        if account:
            with site.turn:
                self.client.force_login(account)
            self.cookies[HOST]["sessionid"] = self.client.session.session_key

    @property
    def namespace(self):
        return self.account.tenant.personal.name

    def cookie_header(self, url):
        return "; ".join(f"{name}={value}" for name, value in self.cookies.get(urlsplit(url).hostname, {}).items())

    def send(self, url, method="GET", headers=None, **options):
        """One request. A path is on the host that was last opened."""
        address = urlsplit(url := urljoin(self.origin, url))
        self.visited.append(url)
        sent = {"Host": address.netloc, "Cookie": self.cookie_header(url)} | (headers or {})
        local = address._replace(netloc=f"{HOST}:{address.port}").geturl()
        with tls.loopback_session() as session:
            answer = session.request(method, local, headers=sent, allow_redirects=False, timeout=60, **options)
        jar = self.cookies.setdefault(address.hostname, {})
        for line in answer.raw.headers.getlist("Set-Cookie"):
            for name, cookie in SimpleCookie(line).items():
                jar[name] = cookie.value
                if cookie["max-age"] == "0":
                    del jar[name]
        return answer

    def go(self, url, stop_at=None):
        """The last answer, or with `stop_at` the first address that has it."""
        url = urljoin(self.origin, url)
        for _ in range(10):
            if stop_at and stop_at in url:
                return url
            if not (answer := self.send(url, headers=PAGE)).is_redirect:
                return answer
            url = urljoin(url, answer.headers["Location"])
        raise AssertionError(f"Too many redirects: {self.visited}")

    def open(self, service="web", port=80, namespace=None, path="/"):
        answer = self.go(self.site.url + addresses.open_url(namespace or self.namespace, service, port, path))
        self.origin = urlsplit(self.visited[-1])._replace(path="", query="").geturl()
        return answer

    def connect(self, **options):
        url = f"{self.origin.replace('http', 'ws', 1)}/socket"
        options = {"origin": self.origin, "cookie": self.cookie_header(url), "timeout": 60} | options
        return websocket.create_connection(url, socket=socket.create_connection((HOST, self.site.port), 60), **options)


def echoes(connection):
    try:
        connection.send("hello")
        return connection.recv() == "hello"
    except (websocket.WebSocketConnectionClosedException, ConnectionError):
        return False


def add_service(lab, namespace, name="web", **spec):
    spec = {"selector": {"app": name}, "ports": [{"port": 80, "targetPort": "http"}], **spec}
    wait_until(lambda: lab.cluster.post(kinds.SERVICE.path(namespace=namespace), kinds.SERVICE.new(name, spec=spec)))


def add_pod(lab, namespace, port, name="web", app="web", ready=True):
    """There is no kubelet, so we say that it runs, and that its address is loopback."""
    body = pod(name, ports=[{"name": "http", "containerPort": port}])
    body["metadata"]["labels"] = {"app": app}
    wait_until(lambda: lab.cluster.post(kinds.POD.path(namespace=namespace), body))
    if ready:
        mark_ready(lab, namespace, name)


def mark_ready(lab, namespace, name="web"):
    lab.cluster.patch(f"{kinds.POD.path(name, namespace)}/status", {"status": READY})
