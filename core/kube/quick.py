"""A client for requests that a person waits for. It gives up soon, retries nothing, and can act with anyone's token."""

import json
import re
from collections.abc import Callable

import urllib3
from django.utils.translation import gettext_noop

from core.kube import connection
from core.kube.kinds import Kind, Object
from core.kube.rest import Body, KubeError, RestClient

LIMIT_SECONDS = 2.5  # so that a page has its answer within 3
LIST_BYTES = 16 * 2**20
_WARNING = re.compile(r'\d{3} \S+ "(.*)"')


class QuickClient(RestClient):
    """Without a `token` it is the portal's own account that asks."""

    def __init__(
        self, token: str = "", *, seconds: float = LIMIT_SECONDS, on_rejection: Callable[[], object] = lambda: None
    ) -> None:
        """`seconds` are for each request. `on_rejection` is called when the cluster no longer knows the token."""
        super().__init__()
        self.token, self.seconds, self._on_rejection = token, seconds, on_rejection
        self.warnings: list[str] = []  # all that the server has sent

    def items(self, kind: Kind, namespace: str, **query: str) -> list[Object]:
        """One namespace's objects. Their owner decides how large they are, so there is a limit."""
        data = self.text(kind.path(namespace=namespace), query, LIST_BYTES)
        if len(data) == LIST_BYTES:
            message = gettext_noop("The %(objects)s here take more than %(size)d MiB. Delete some.")
            raise KubeError(message % {"objects": kind.plural, "size": LIST_BYTES // 2**20}, 413)
        try:
            return json.loads(data)["items"] or []
        except ValueError as error:
            raise KubeError(gettext_noop("The cluster's answer broke off.")) from error

    def text(self, path: str, query: Object, limit: int) -> bytes:
        """An answer as it comes, such as a log. What follows `limit` bytes is never read."""
        response = self._send("GET", path, None, query)
        try:
            data = response.read(limit)
            if len(data) == limit:
                response.close()
        except urllib3.exceptions.HTTPError as error:
            raise KubeError(gettext_noop("The cluster's answer broke off.")) from error
        finally:
            response.release_conn()
        return data

    def _send(self, method: str, path: str, body: Body, query: Object) -> urllib3.BaseHTTPResponse:
        """A person's requests are no more under the portal's cap than their `kubectl` is."""
        if not self.token:
            limiter = connection.current().rate_limiter
            if limiter.paused_for:
                raise KubeError(
                    gettext_noop("The cluster is busy, and has asked for a pause."), 429, retry_after=limiter.paused_for
                )
            limiter.wait()
        return self._open(method, path, body, query, 0)

    def _transmit(self, method: str, target: str, body: bytes | None, wait: int) -> urllib3.BaseHTTPResponse:
        limit = urllib3.Timeout(total=self.seconds)
        response = connection.current().open(method, target, body, limit, token=self.token)
        if response.status == 401 and self.token:
            self._on_rejection()
            response.drain_conn()
            raise KubeError(gettext_noop("Your access to the cluster has just changed. Try again in a moment."), 401)
        for header in response.headers.getlist("Warning"):
            if warning := _WARNING.fullmatch(header):
                self.warnings.append(re.sub(r"\\(.)", r"\1", warning[1]))
        return response
