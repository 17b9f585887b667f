"""Reads go through urllib3 and writes through libcurl. A server on loopback shows that both arrive alike."""

import json
import select
import shutil
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pytest
from cryptography import x509

from core.kube import curl, kinds, rest
from core.kube.rest import KubeError, RestClient
from portal.local import tls
from portal.local.cluster import write_kubeconfig
from portal.local.state import StackFolder

both = pytest.mark.parametrize("method", ["GET", "POST"])


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path))
        if self.path == "/silent":
            self.rfile.read(1)
        if self.path in ("/silent", "/dropped"):
            self.close_connection = True
            return
        seen = {"body": json.loads(body or "null"), "port": self.client_address[1], "headers": dict(self.headers)}
        data = json.dumps(seen | {"certificate": bool(self.connection.getpeercert())}).encode()
        self.send_response({"/busy": 503, "/moved": 307}.get(self.path, 200))
        self.send_header("Content-Length", str(len(data)))
        if self.path == "/busy":
            self.send_header("Retry-After", "7")
        self.send_header("Location", "/")
        self.end_headers()
        self.wfile.write(data)
        if self.path == "/last":
            self.connection.shutdown(socket.SHUT_RDWR)
            self.close_connection = True
            self.server.closed.set()

    do_GET = do_POST = do_PATCH = do_DELETE = answer

    def do_CONNECT(self):
        self.server.seen.append(self.path)
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as upstream:
            self.send_response(200)
            self.end_headers()
            other = {upstream: self.connection, self.connection: upstream}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)
        self.close_connection = True


@contextmanager
def listening(context=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.seen, server.closed = [], threading.Event()
        server.address = f"127.0.0.1:{server.server_port}"
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def server(tmp_path, monkeypatch):
    for name in ("https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    state = StackFolder(tmp_path / "josé")
    own = tls.issue(state, "server", also_for=[x509.DNSName("api.test"), x509.IPAddress(ip_address("::1"))])
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=own.ca_file)
    context.load_cert_chain(own.file, own.key_file)
    context.verify_mode = ssl.CERT_OPTIONAL
    with listening(context) as started:
        started.certificate = tls.issue(state, "portal", client=True)
        started.stranger = str(tls.issue(StackFolder(tmp_path / "other"), "server").ca_file)
        yield started


@pytest.fixture
def connect(server, settings, tmp_path):
    """Takes changes to the kubeconfig's cluster."""

    def connect(changes=None, certified=False):
        own = server.certificate
        entry = {"server": f"https://{server.address}", "certificate-authority": str(own.ca_file)} | (changes or {})
        file = write_kubeconfig(tmp_path / "kubeconfig", {key: one for key, one in entry.items() if one}, "portals")
        config = json.loads(file.read_text())
        if certified:
            config["users"][0]["user"] |= {"client-certificate": str(own.file), "client-key": str(own.key_file)}
        file.write_text(json.dumps(config))
        settings.PORTAL_KUBECONFIG = str(file)
        return RestClient()

    return connect


@both
@pytest.mark.parametrize("name", ["api.test", "::1"])
def test_the_kubeconfigs_credentials_path_and_server_name_are_used(server, connect, method, name):
    client = connect({"server": f"https://{server.address}/root:lab/é 1", "tls-server-name": name}, certified=True)
    seen = client.request(method, "/api", query={"a": "b c"})
    assert (seen["certificate"], seen["headers"]["Authorization"]) == (True, "Bearer portals")
    assert (seen["headers"]["Host"], server.seen) == (server.address, [(method, "/root:lab/%C3%A9%201/api?a=b+c")])


@both
@pytest.mark.parametrize("fault", ["another name", "another authority", "no authority"])
def test_a_server_that_is_not_trusted_gets_nothing(server, connect, monkeypatch, method, fault):
    if fault == "another authority":  # which is then the only one
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate.ca_file))
    changes = {
        "another name": {"tls-server-name": "other.test"},
        "another authority": {"certificate-authority": server.stranger},
        "no authority": {"certificate-authority": None},
    }
    with pytest.raises(KubeError, match="No secure connection"):
        connect(changes[fault]).request(method, "/")
    assert not server.seen


@both
def test_without_an_authority_the_systems_are_trusted(server, connect, monkeypatch, method):
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate.ca_file))
    assert connect({"certificate-authority": None}).request(method, "/")["headers"]["Authorization"] == "Bearer portals"


@both
@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_a_kubeconfig_can_switch_the_checks_off(connect, method):
    changes = {"certificate-authority": None, "tls-server-name": "other.test", "insecure-skip-tls-verify": True}
    assert connect(changes).request(method, "/")["headers"]["Authorization"] == "Bearer portals"


@both
@pytest.mark.parametrize("source", ["kubeconfig", "environment", "bypassed"])
def test_a_proxy_is_used_unless_it_is_bypassed(server, connect, monkeypatch, method, source):
    with listening() as proxy:
        url = f"http://{proxy.address}"
        if source != "kubeconfig":
            monkeypatch.setenv("https_proxy", url)
        if source == "bypassed":
            monkeypatch.setenv("no_proxy", "127.0.0.0/8")
        changes = {"proxy-url": source == "kubeconfig" and url, "tls-server-name": "api.test"}
        assert connect(changes).request(method, "/")["headers"]["Authorization"] == "Bearer portals"
        assert proxy.seen == ([] if source == "bypassed" else [server.address])


@both
@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
@pytest.mark.parametrize("changes", [{}, {"certificate-authority": None, "insecure-skip-tls-verify": True}])
def test_a_proxys_certificate_is_checked_as_the_servers_is(server, connect, method, changes):
    with listening(server.socket.context) as proxy:
        connect(changes | {"proxy-url": f"https://{proxy.address}"}).request(method, "/")
        assert (proxy.seen, server.seen) == ([server.address], [(method, "/")])


@both
def test_a_replaced_authority_is_the_one_that_counts(server, connect, monkeypatch, method):
    monkeypatch.setattr(curl, "RENEW_SECONDS", 0)
    client = connect()
    client.request(method, "/last")
    assert server.closed.wait(60)
    shutil.copy(server.stranger, server.certificate.ca_file)
    with pytest.raises(KubeError, match="No secure connection"):
        client.request(method, "/")


@both
def test_a_request_that_got_no_answer_is_not_sent_again(server, connect, method):
    client = connect()
    client.request(method, "/")
    with pytest.raises(KubeError, match="does not answer"):
        client.request(method, "/dropped")
    assert server.seen == [(method, "/"), (method, "/dropped")]


@both
def test_a_silent_server_is_given_up(connect, monkeypatch, method):
    monkeypatch.setattr(rest, "READ_SECONDS", 1)
    with pytest.raises(KubeError, match="does not answer"):
        connect().request(method, "/silent")


@both
def test_a_connection_is_kept_until_the_server_closes_it(server, connect, method):
    client = connect()
    first, last = (client.request(method, path)["port"] for path in ("/", "/last"))
    assert server.closed.wait(60)
    assert first == last != client.request(method, "/")["port"]


@both
def test_a_refusal_keeps_its_status_and_delay_and_no_redirect_is_followed(server, connect, method):
    client = connect()
    for path, status, delay, words in [("/busy", 503, 7, "Service Unavailable"), ("/moved", 307, 0, "Redirect")]:
        with pytest.raises(KubeError, match=words) as refusal:
            client.request(method, path)
        assert (refusal.value.status, refusal.value.retry_after) == (status, delay)
    assert len(server.seen) == 2


@pytest.mark.parametrize("name", ["..", ".", "a/../b", "{a,b}", "é ?#"])
def test_an_objects_name_cannot_lead_a_write_to_another(server, connect, name):
    connect().request("DELETE", kinds.POD.path(name, "lab"))
    assert server.seen == [("DELETE", kinds.POD.path(name, "lab"))]


def test_writes_side_by_side_and_in_a_row_each_carry_their_own_body(connect):
    client, bodies = connect(), [{"text": "é\0" * 300_000}, None, [{"op": "test"}], {}, {"a": 1}] * 4
    with ThreadPoolExecutor(3) as threads:
        answers = list(threads.map(lambda body: client.request("PATCH", "/", body), bodies))
    assert [answer["body"] for answer in answers] == bodies
    assert not any("Expect" in answer["headers"] for answer in answers)
