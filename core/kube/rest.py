"""The API server, as plain JSON over kept-alive connections.

The `kubernetes` package's models and retries are left out: the models cost more than the requests, and retrying is the
sync engine's job.
"""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

import msgspec
import urllib3

from core.errors import Fault
from core.kube import connection
from core.kube.kinds import Kind, Object, name_of, namespace_of, uid_of
from core.pause import Pause

READ_SECONDS = 10
WATCH_SECONDS = 120
BURST_SECONDS = 0.1
BUFFERED_SECONDS = 0.001  # a line that is read so quickly had already arrived, and so may the next
PAGE_SIZE = 500
PATIENCE_SECONDS = 2
TRIES_WHEN_BUSY = 3
UNANSWERED_IN_A_BATCH = 4  # so many in a row mean a dead server; fewer may be one row's trouble

Body = Object | list[Object] | None  # a list is a JSON Patch
Fields = Mapping[tuple[str, ...], object]  # values by their paths


class KubeError(Fault):
    """`status` is the HTTP status, or 0 when there was no answer."""

    def __init__(
        self, message: str, status: int = 0, *, absent: bool = False, retry_after: float = 0, said: str = ""
    ) -> None:
        super().__init__(message, lasting=status in (400, 401, 403, 404, 405, 413, 422), retry_after=retry_after)
        self.status = status
        self.said = said  # the server's own words
        self.raced = status == 409
        self.absent = absent  # the server itself says that this very object does not exist


class RestClient:
    def __init__(self, before_write: Callable[[], None] = lambda: None, *, rows: int = 1) -> None:
        """`before_write` runs before reads too, since slow ones would use up a lease. `rows` share this client."""
        self.before_write = before_write
        self._unanswered, self._dead_after = 0, min(rows, UNANSWERED_IN_A_BATCH)
        self._pause = Pause()

    def get(self, kind: Kind, name: str, namespace: str = "") -> Object | None:
        try:
            return self.request("GET", kind.path(name, namespace))
        except KubeError as error:
            if error.absent:
                return None
            raise

    def pages(self, kind: Kind, namespace: str = "", **query: str) -> Iterator[Object]:
        query = {**query, "limit": str(PAGE_SIZE)}
        while True:
            page = self.request("GET", kind.path(namespace=namespace), query=query)
            yield page
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    def create(self, kind: Kind, item: Object) -> Object:
        return self.request("POST", kind.path(namespace=namespace_of(item)), item)

    def patch(self, kind: Kind, live: Object, patch: Object, subresource: str = "") -> Object:
        """A merge patch that fails with 409 if the object has changed since `live` was read."""
        metadata = {**patch.get("metadata", {}), "resourceVersion": live["metadata"]["resourceVersion"]}
        path = kind.path(name_of(live), namespace_of(live)) + (f"/{subresource}" if subresource else "")
        return self.request("PATCH", path, {**patch, "metadata": metadata})

    def set_if(self, kind: Kind, item: Object, expected: Fields, values: Fields) -> Object:
        """Set fields of an object that was not read. Fails with 422 unless it has the `expected` ones."""
        operations = [
            {"op": operation, "path": _pointer(path), "value": value}
            for operation, fields in (("test", expected), ("add", values))
            for path, value in fields.items()
        ]
        return self.request("PATCH", kind.path(name_of(item), namespace_of(item)), operations)

    def delete(self, kind: Kind, live: Object) -> None:
        """Delete this very object, never a newer one of the same name."""
        try:
            self.request(
                "DELETE", kind.path(name_of(live), namespace_of(live)), {"preconditions": {"uid": uid_of(live)}}
            )
        except KubeError as error:
            if not error.absent:
                raise

    def watch(self, kind: Kind, namespace: str, version: str, **query: str) -> Iterator[tuple[str, Object]]:
        """Events since `version`, until the server ends the stream. An expired version raises 410."""
        seconds = int(query.get("timeoutSeconds", WATCH_SECONDS))
        query |= {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(seconds),
        }
        response = self._open("GET", kind.path(namespace=namespace), None, query, seconds + READ_SECONDS)
        try:
            for line in _in_bursts(response):
                event = msgspec.json.decode(line)
                if event["type"] == "ERROR":
                    raise KubeError(event["object"].get("message", ""), event["object"].get("code", 0))
                yield event["type"], event["object"]
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise KubeError(f"The watch on {kind.plural} broke off.") from error
        finally:
            response.close()

    def request(self, method: str, path: str, body: Body = None, query: Object | None = None) -> Object:
        response = self._send(method, path, body, query or {})
        try:
            return msgspec.json.decode(response.data)
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise KubeError("The cluster's answer broke off.") from error

    def _send(self, method: str, path: str, body: Body, query: Object) -> urllib3.BaseHTTPResponse:
        """A short pause that the server asks for is waited out. A longer one is the queue's to wait for."""
        limiter, tries = connection.current().rate_limiter, 0
        while True:
            if self._pause.seconds_left:
                raise self._pause.cause.with_traceback(None)
            if limiter.paused_for > PATIENCE_SECONDS:
                raise KubeError("The cluster is busy, and has asked for a pause.", 429, retry_after=limiter.paused_for)
            limiter.wait()
            self.before_write()
            try:
                response = self._open(method, path, body, query, READ_SECONDS)
            except KubeError as error:
                tries += 1
                self._unanswered = 0 if error.status else self._unanswered + 1
                if self._unanswered >= self._dead_after:
                    self._pause.start(1, error)  # the rest of a reconcile does not wait for a dead server again
                if error.status == 429:
                    limiter.pause(error.retry_after or 1)
                if error.status != 429 or tries == TRIES_WHEN_BUSY:
                    raise
            else:
                self._unanswered = 0
                return response

    def _open(self, method: str, path: str, body: Body, query: Object, wait: int) -> urllib3.BaseHTTPResponse:
        try:
            target = path + (f"?{urlencode(query)}" if query else "")
            response = self._transmit(method, target, None if body is None else json.dumps(body).encode(), wait)
            if response.status >= 300:
                raise _refusal(response, method, path)
        except urllib3.exceptions.SSLError as error:
            raise KubeError(f"No secure connection to the cluster: {error}") from error
        except urllib3.exceptions.HTTPError as error:
            raise KubeError("The cluster does not answer.") from error
        return response

    def _transmit(self, method: str, target: str, body: bytes | None, wait: int) -> urllib3.BaseHTTPResponse:
        cluster = connection.current()
        return (cluster.open if method == "GET" else cluster.write)(method, target, body, wait)


def _in_bursts(response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    """The lines of a stream. While it is busy they are left to gather, since waking for each doubles the work."""
    stream: Any = response.fileno()
    last = 0.0
    for line in response:
        waited = time.monotonic() - last
        yield line
        if BUFFERED_SECONDS < waited < BURST_SECONDS and not urllib3.util.wait_for_read(stream, 0):
            time.sleep(BURST_SECONDS)
        last = time.monotonic()


def _pointer(path: tuple[str, ...]) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)


def _refusal(response: urllib3.BaseHTTPResponse, method: str, path: str) -> KubeError:
    try:
        status = dict(json.loads(response.data))
    except (ValueError, TypeError):
        status = {}
    code, reason = response.status, status.get("message") or response.reason
    # A missing CRD or a confused proxy answers 404 too, but names no object.
    absent = code == 404 and bool((status.get("details") or {}).get("name"))
    if code == 429 or code >= 500:
        message = f"The cluster is busy or failing ({code}: {reason})."
    elif code == 401:
        message = "The cluster does not accept the portal's credentials. Run `tenant-portal doctor`."
    elif code == 404 and not absent:
        message = (
            f"The cluster does not serve {path}. Install the CRDs: `tenant-portal manifests | kubectl apply -f -`."
        )
    else:
        message = f"The cluster refused {method} {path}: {reason}"
    delay = response.headers.get("Retry-After", "")
    retry_after = min(int(delay), 300) if delay.isdecimal() else 0
    return KubeError(message, code, absent=absent, retry_after=retry_after, said=str(reason))
