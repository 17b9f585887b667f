"""Whatever comes back, a write gives what urllib3 would, and leaves no connection that is out of step."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

from core.kube import plain_writes
from core.kube.connection import Connection

CREATED = b"HTTP/1.1 201 Created\r\n"


@pytest.fixture
def line():
    """A pool with one open connection, and the other end of that."""
    ours, theirs = socket.socketpair()
    with ours, theirs, urllib3.HTTPConnectionPool("127.0.0.1") as pool:
        connection = pool._get_conn()
        connection.sock = ours
        pool._put_conn(connection)
        yield pool, theirs


def send(pool, target="/things?a=b", token="secret", wait=10):
    return plain_writes.send(pool, "POST", target, b"{}", {"Authorization": token}, wait)


def answered(line, answer, *, hang_up=False):
    pool, server = line

    def serve():
        request = server.recv(1000)
        server.sendall(answer)
        if hang_up:
            server.close()
        return request

    with ThreadPoolExecutor(1) as thread:
        served = thread.submit(serve)
        response = send(pool)
    assert served.result() == b"POST /things?a=b HTTP/1.1\r\nAuthorization: secret\r\nContent-Length: 2\r\n\r\n{}"
    return response


@pytest.mark.parametrize(
    ("answer", "data"),
    [
        (CREATED + b"Date: now\r\nContent-Length: 2\r\nAudit-Id: 1\r\n\r\n{}", b"{}"),
        (CREATED + b"content-length: 20000\r\n\r\n" + b"x" * 20000, b"x" * 20000),
        (CREATED + b"Content-Length: 0\r\n\r\n", b""),
        (CREATED + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n1\r\n}\r\n0\r\n\r\n", b"{}"),
        (b"HTTP/1.1 100 Continue\r\n\r\n" + CREATED + b"Content-Length: 2\r\n\r\n{}", b"{}"),
    ],
    ids=["usual", "long", "empty", "chunked", "interim"],
)
def test_an_answer_is_read_whole_and_its_connection_is_used_again(line, answer, data):
    for _ in range(2):
        response = answered(line, answer)
        assert (response.status, response.data) == (201, data)


def test_a_refusal_keeps_its_reason_and_headers(line):
    response = answered(line, b"HTTP/1.1 429 Too Many\r\nretry-after: 3\r\nContent-Length: 2\r\n\r\nno")
    assert (response.status, response.reason, response.data) == (429, "Too Many", b"no")
    assert response.headers["Retry-After"] == "3"


def test_a_connection_that_the_server_is_about_to_close_is_not_used_again(line):
    assert answered(line, CREATED + b"Content-Length: 2\r\nConnection: close\r\n\r\n{}").data == b"{}"
    assert send(line[0]) is None


@pytest.mark.parametrize("answer", [b"", b"nonsense\r\n", CREATED + b"Content-Length: 9\r\n\r\n{}"])
def test_an_answer_that_breaks_off_is_an_error(line, answer):
    with pytest.raises(urllib3.exceptions.ProtocolError):
        answered(line, answer, hang_up=True)


def test_a_late_answer_is_never_taken_for_that_of_the_next_request(line):
    with pytest.raises(urllib3.exceptions.ProtocolError):
        send(line[0], wait=0.01)
    assert send(line[0]) is None


def test_what_needs_quoting_or_a_new_connection_is_left_to_urllib3(line):
    pool, server = line
    assert [send(pool, "/a b"), send(pool, "/caffè"), send(pool, token="a\r\nb: c")] == [None] * 3
    server.close()
    assert send(pool) is None


def test_the_api_server_takes_such_a_write(cluster, monkeypatch):
    connection, path = Connection(str(cluster.portal_kubeconfig)), "/apis/authentication.k8s.io/v1/selfsubjectreviews"
    first = connection.open("POST", path, b"{}", 60).json()
    monkeypatch.delattr(urllib3.HTTPConnectionPool, "urlopen")
    assert connection.open("POST", path, b"{}", 60).json()["status"] == first["status"]
