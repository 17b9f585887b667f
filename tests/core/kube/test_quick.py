"""The client for pages, against a server on loopback that shows what it was sent."""

import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from core.kube import kinds, quick
from core.kube.quick import QuickClient
from core.kube.rest import KubeError
from portal.local import tls
from portal.local.cluster import write_kubeconfig
from portal.local.state import StackFolder


class Echo(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        if self.path == "/who":
            seen = {"certificate": bool(self.connection.getpeercert()), "token": self.headers["Authorization"]}
            self.wfile.write(json.dumps(seen).encode())
            return
        with suppress(OSError):
            while True:
                self.wfile.write(b"x" * 65536)


@pytest.fixture
def server(settings, tmp_path):
    state = StackFolder(tmp_path / "state")
    own, portals = tls.issue(state, "server"), tls.issue(state, "portal", client=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=own.ca_file)
    context.load_cert_chain(own.file, own.key_file)
    context.verify_mode = ssl.CERT_OPTIONAL
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as listening:
        listening.socket = context.wrap_socket(listening.socket, server_side=True)
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        entry = {"server": f"https://127.0.0.1:{listening.server_port}", "certificate-authority": str(own.ca_file)}
        file = write_kubeconfig(tmp_path / "kubeconfig", entry, "portals")
        config = json.loads(file.read_text())
        config["users"][0]["user"] |= {"client-certificate": str(portals.file), "client-key": str(portals.key_file)}
        file.write_text(json.dumps(config))
        settings.PORTAL_KUBECONFIG = str(file)
        yield
        listening.shutdown()


def test_a_persons_request_carries_neither_the_portals_token_nor_its_certificate(server):
    assert QuickClient(seconds=60).request("GET", "/who") == {"certificate": True, "token": "Bearer portals"}
    assert QuickClient("adas", seconds=60).request("GET", "/who") == {"certificate": False, "token": "Bearer adas"}


def test_an_answer_without_end_is_read_only_up_to_the_limit(server, monkeypatch):
    monkeypatch.setattr(quick, "LIST_BYTES", 2**20)
    client = QuickClient("adas", seconds=60)
    assert client.text("/log", {}, 1000) == b"x" * 1000
    with pytest.raises(KubeError, match="pods here take more than 1 MiB"):
        client.items(kinds.POD, "tenant-ada")
    assert client.request("GET", "/who")["token"] == "Bearer adas"
