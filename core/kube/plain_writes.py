"""Sending a write over a connection that urllib3 has already opened, at under half of its cost.

A batch makes thousands of small writes, and most of the worker's time for each went into building and parsing headers.
Here a request is one piece, and of a usual answer only the length is read. Any other answer is left to `http.client`.
Connecting, TLS and proxies stay with urllib3.
"""

import http.client
import io
import re
import socket
from collections.abc import Mapping

import urllib3

_PLAIN_TARGET = re.compile(r"/[-\w./:?=&%+]*", re.ASCII)
_USUAL_HEAD = re.compile(
    rb"HTTP/1\.1 (20[01]) [^\r\n]*\r\n"
    rb"(?:(?i:content-length): (\d{1,9})\r\n|(?!(?i:connection|transfer-encoding):)[^\r\n]+\r\n)+\r\n"
)


def send(
    pool: urllib3.HTTPConnectionPool, method: str, target: str, body: bytes, headers: Mapping[str, str], wait: float
) -> urllib3.HTTPResponse | None:
    """The whole answer. None means that nothing was sent, and that this request is for `pool.urlopen`."""
    lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    if pool.proxy or not _PLAIN_TARGET.fullmatch(target) or not "".join(lines).isprintable():
        return None
    request = "\r\n".join([*lines, f"Content-Length: {len(body)}", "", ""]).encode() + body
    connection, is_reusable = pool._get_conn(), False  # it closes one that the server has dropped
    try:
        if not (stream := getattr(connection, "sock", None)):
            return None
        stream.settimeout(wait)
        stream.sendall(request)
        response, is_reusable = _read(stream)
        return response
    except (OSError, http.client.HTTPException) as error:
        raise urllib3.exceptions.ProtocolError("Connection aborted.", error) from error
    finally:
        if not is_reusable:
            connection.close()
        pool._put_conn(connection)


def _read(stream: socket.socket) -> tuple[urllib3.HTTPResponse, bool]:
    with http.client.HTTPResponse(stream) as answer:
        if (head := _USUAL_HEAD.match(answer.fp.peek())) and head[2]:
            data = answer.fp.read(head.end() + int(head[2]))[head.end() :]
            if len(data) < int(head[2]):
                raise http.client.IncompleteRead(data)
            status, reason, headers, is_reusable = int(head[1]), "", [], True
        else:
            answer.begin()
            data = answer.read()
            status, reason, headers, is_reusable = (
                answer.status,
                answer.reason,
                answer.getheaders(),
                not answer.will_close,
            )
    body = data or io.BytesIO()
    return urllib3.HTTPResponse(body, dict(headers), status, reason=reason, preload_content=False), is_reusable
