"""The API server, as plain JSON over kept-alive connections.

The `kubernetes` package's models and retries are left out: the models cost more than the requests, and retrying is the
sync engine's job.
"""

import json
import time
from collections.abc import Callable, Iterator
from typing import Protocol
from urllib.parse import urlencode

import urllib3

from core.errors import Fault
from core.kube import connection, inspection
from core.kube.kinds import NAMESPACE, Kind, Object, name_of, namespace_of, uid_of
from core.kube.marks import Owner

READ_SECONDS = 10
WATCH_SECONDS = 120
PAGE_SIZE = 500
PATIENCE_SECONDS = 2
TRIES_WHEN_BUSY = 3
UNANSWERED_IN_A_BATCH = 4  # so many in a row mean a dead server; fewer may be one row's trouble
STOP_SECONDS = 30  # a pod may ask for days to shut down, and would run for all of them


class KubeError(Fault):
    """`status` is the HTTP status, or 0 when there was no answer."""

    def __init__(self, message: str, status: int = 0, *, absent: bool = False, retry_after: float = 0) -> None:
        super().__init__(message, lasting=status in (400, 401, 403, 404, 405, 413, 422), retry_after=retry_after)
        self.status = status
        self.raced = status == 409
        self.absent = absent  # the server itself says that this very object does not exist


class Cluster(Protocol):
    """What a reconciler needs. `Client` does it; `mirror.Rehearsal` only notes what would be done."""

    def get(self, kind: Kind, name: str, namespace: str = "") -> Object | None: ...
    def owned(self, kind: Kind, owner: Owner, namespace: str = "") -> list[Object]: ...
    def create(self, kind: Kind, item: Object) -> Object: ...
    def patch(self, kind: Kind, live: Object, patch: Object, subresource: str = "") -> Object: ...
    def delete(self, kind: Kind, live: Object) -> None: ...
    def stop_pods(self, namespace: str) -> None: ...
    def holds_nothing(self, namespace: str) -> bool: ...


class Client:
    def __init__(self, before_write: Callable[[], None] = lambda: None, *, rows: int = 1) -> None:
        """`before_write` runs before reads too, since slow ones would use up a lease. `rows` share this client."""
        self.before_write = before_write
        self._unanswered, self._dead_after = 0, min(rows, UNANSWERED_IN_A_BATCH)
        self._silence, self._unanswered_until = KubeError(""), 0.0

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

    def owned(self, kind: Kind, owner: Owner, namespace: str = "") -> list[Object]:
        """From the API server's cache, or etcd would read every such object. The watcher sees what that misses."""
        query = {"labelSelector": owner.selector, "resourceVersion": "0"}
        return self.request("GET", kind.path(namespace=namespace), query=query)["items"]

    def create(self, kind: Kind, item: Object) -> Object:
        return self.request("POST", kind.path(namespace=namespace_of(item)), item)

    def patch(self, kind: Kind, live: Object, patch: Object, subresource: str = "") -> Object:
        """A merge patch that fails with 409 if the object has changed since `live` was read."""
        metadata = {**patch.get("metadata", {}), "resourceVersion": live["metadata"]["resourceVersion"]}
        path = kind.path(name_of(live), namespace_of(live)) + (f"/{subresource}" if subresource else "")
        return self.request("PATCH", path, {**patch, "metadata": metadata})

    def delete(self, kind: Kind, live: Object) -> None:
        """Delete this very object, never a newer one of the same name."""
        try:
            self.request(
                "DELETE", kind.path(name_of(live), namespace_of(live)), {"preconditions": {"uid": uid_of(live)}}
            )
        except KubeError as error:
            if not error.absent:
                raise

    def stop_pods(self, namespace: str) -> None:
        path = f"/api/v1/namespaces/{namespace}/pods"
        if self.request("GET", path, query={"limit": "1"})["items"]:
            self.request("DELETE", path, {"gracePeriodSeconds": STOP_SECONDS})

    def holds_nothing(self, namespace: str) -> bool:
        return inspection.holds_nothing(self, namespace)

    def watch(self, kind: Kind, namespace: str, version: str, **query: str) -> Iterator[tuple[str, Object]]:
        """Events since `version`, until the server ends the stream. An expired version raises 410."""
        query |= {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(WATCH_SECONDS),
        }
        response = self._open("GET", kind.path(namespace=namespace), None, query, WATCH_SECONDS + READ_SECONDS)
        try:
            for line in response:
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise KubeError(event["object"].get("message", ""), event["object"].get("code", 0))
                yield event["type"], event["object"]
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise KubeError(f"The watch on {kind.plural} broke off.") from error
        finally:
            response.close()

    def request(self, method: str, path: str, body: Object | None = None, query: Object | None = None) -> Object:
        response = self._send(method, path, body, query or {})
        try:
            return json.loads(response.data)
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise KubeError("The cluster's answer broke off.") from error

    def _send(self, method: str, path: str, body: Object | None, query: Object) -> urllib3.BaseHTTPResponse:
        """A short pause that the server asks for is waited out. A longer one is the queue's to wait for."""
        pace, tries = connection.current().pace, 0
        while True:
            if time.monotonic() < self._unanswered_until:
                raise self._silence.with_traceback(None)
            if pace.paused_for > PATIENCE_SECONDS:
                raise KubeError("The cluster is busy, and has asked for a pause.", 429, retry_after=pace.paused_for)
            pace.wait()
            self.before_write()
            try:
                response = self._open(method, path, body, query, READ_SECONDS)
            except KubeError as error:
                tries += 1
                self._unanswered = 0 if error.status else self._unanswered + 1
                if self._unanswered >= self._dead_after:  # the rest of a pass does not wait for a dead server again
                    self._silence, self._unanswered_until = error, time.monotonic() + 1
                if error.status == 429:
                    pace.pause(error.retry_after or 1)
                if error.status != 429 or tries == TRIES_WHEN_BUSY:
                    raise
            else:
                self._unanswered = 0
                return response

    def _open(self, method: str, path: str, body: Object | None, query: Object, wait: int) -> urllib3.BaseHTTPResponse:
        try:
            target = path + (f"?{urlencode(query)}" if query else "")
            response = connection.current().open(
                method, target, None if body is None else json.dumps(body).encode(), wait
            )
            if response.status >= 300:
                raise _refusal(response, method, path)
        except urllib3.exceptions.SSLError as error:
            raise KubeError(f"No secure connection to the cluster: {error}") from error
        except urllib3.exceptions.HTTPError as error:
            raise KubeError("The cluster does not answer.") from error
        return response


class FirstVisit(Client):
    """For an owner whose CR we have just made: assumes that nothing of theirs exists, until a 409 says so."""

    def __init__(self, before_write: Callable[[], None], own_namespaces: list[str]) -> None:
        super().__init__(before_write)
        self.own_namespaces = own_namespaces

    def get(self, kind: Kind, name: str, namespace: str = "") -> Object | None:
        return super().get(kind, name) if kind is NAMESPACE and name not in self.own_namespaces else None

    def owned(self, kind: Kind, owner: Owner, namespace: str = "") -> list[Object]:
        return []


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
    return KubeError(message, code, absent=absent, retry_after=min(int(delay), 300) if delay.isdecimal() else 0)
