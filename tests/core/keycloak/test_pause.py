"""Keycloak itself never answers 429, but a proxy in front of it does."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from core.keycloak import client
from core.pause import Pause
from tests.factories import unique


@pytest.fixture
def proxy(settings, monkeypatch):
    """Asks requests of one method to wait for 30 s, and notes them. Any other request gets a token."""
    state = SimpleNamespace(method="", refused=[])

    class Answers(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            refused = self.command == state.method
            state.refused += [self.path] * refused
            self.send_response(429 if refused else 200)
            self.send_header("Retry-After", "30")
            self.end_headers()
            self.wfile.write(b"" if refused else json.dumps({"access_token": "token", "expires_in": 300}).encode())

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    monkeypatch.setattr(client, "_pause", Pause())
    with HTTPServer(("127.0.0.1", 0), Answers) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings.PORTAL_KEYCLOAK_URL = f"http://127.0.0.1:{server.server_port}"
        settings.PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET = unique("secret")
        yield state
        server.shutdown()


@pytest.mark.parametrize(("method", "pause"), [("GET", 30), ("POST", client.PAUSE_SECONDS)], ids=["admin", "token"])
def test_during_a_pause_nothing_is_sent_and_every_row_is_told_how_long(proxy, monkeypatch, method, pause):
    def refusal_at(moment):
        monkeypatch.setattr("core.pause.time", SimpleNamespace(monotonic=lambda: moment))
        with pytest.raises(client.KeycloakFault, match="asked for a pause") as refusal:
            client.Keycloak().user_named("ada")
        return refusal.value.retry_after, len(proxy.refused)

    proxy.method = method
    assert [refusal_at(moment) for moment in (100, 110, 130)] == [(pause, 1), (pause - 10, 1), (pause, 2)]
