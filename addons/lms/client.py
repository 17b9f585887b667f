"""The one way to a platform: only its hosts, redirects included, and only for so long and so many bytes."""

import re
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from http.client import HTTPResponse
from typing import Any
from urllib.parse import urljoin

import requests
import urllib3
from django.conf import settings
from django.utils.http import parse_http_date
from django.utils.translation import gettext as _
from requests.adapters import HTTPAdapter

from addons.lms import hosts
from core.errors import Fault
from core.text import printable

SILENCE_SECONDS = 10
MAX_BYTES = 20 * 1024 * 1024  # of all the answers that one reading takes
MAX_REDIRECTS = 3
BRIEF_WAIT_SECONDS = 3  # a 429 that asks for no more is waited out on the spot, twice at most
USUAL_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 60, 24 * 3600


class PlatformFault(Fault):
    """With `retry_after`, the platform has asked not to be called for so long."""

    status = 0


class PlatformSilent(PlatformFault):
    """It would keep the next course waiting as well."""


class _DeadlineAdapter(HTTPAdapter):
    """Calls `check` before each read from the socket. A timeout starts anew with every byte, also in the headers."""

    def __init__(self, check: Callable[[], object]) -> None:
        super().__init__()
        self.check = check

    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        if "ConnectionCls" not in vars(pool):
            pool.ConnectionCls = type("CheckedConnection", (pool.ConnectionCls,), {"response_class": self._response})
        return pool

    def _response(self, *args: Any, **options: Any) -> HTTPResponse:
        response = HTTPResponse(*args, **options)
        raw: Any = response.fp.raw
        read = raw.readinto

        def checked(buffer: memoryview) -> Any:
            self.check()
            return read(buffer)

        raw.readinto = checked
        return response


class PlatformSession(requests.Session):
    """Every answer that it returns is a whole one with a status of 2xx. All else is a `PlatformFault`."""

    def __init__(self, allowed: Collection[str], seconds: float) -> None:
        super().__init__()
        self.allowed = allowed
        self.headers["User-Agent"] = "tenant-portal"
        for scheme in ("https://", "http://"):
            self.mount(scheme, _DeadlineAdapter(self._seconds_left))
        self.allow(seconds)

    def allow(self, seconds: float) -> None:
        """Start a reading, with limits of its own."""
        self.deadline, self.bytes_left = time.monotonic() + seconds, MAX_BYTES

    def request(self, method: str, url: str, **options: Any) -> requests.Response:  # type: ignore[override]
        redirects = waits = 0
        while True:
            answer = self._ask(method, url, options)
            if pause := _pause_asked_for(answer):
                if pause > BRIEF_WAIT_SECONDS or waits == 2 or time.monotonic() + pause > self.deadline:
                    message = _("The platform has had too many requests, and asks the portal to wait.")
                    raise PlatformFault(message, retry_after=pause)
                waits += 1
                time.sleep(pause)
            elif answer.is_redirect and (method == "GET" or answer.status_code in (307, 308)):
                if (redirects := redirects + 1) > MAX_REDIRECTS:
                    raise PlatformFault(_("The platform redirects the portal in a circle."))
                url = absolute(url, answer.headers["Location"])
            elif 200 <= answer.status_code < 300:
                return answer
            else:
                words = {"status": answer.status_code, "address": printable(url.partition("?")[0], 200)}
                fault = PlatformFault(_("The platform answered with status %(status)d at `%(address)s`.") % words)
                fault.status = answer.status_code
                raise fault

    def resolve_redirects(self, *args: Any, **kwargs: Any) -> Any:
        """Even when told not to follow one, `requests` would read a redirect's body, however long."""
        return iter(())

    def _ask(self, method: str, url: str, options: dict[str, Any]) -> requests.Response:
        if reason := hosts.why_not(url, self.allowed):
            raise PlatformFault(reason, lasting=True)
        host = (hosts.locate(url) or [""])[0]
        self.trust_env = not hosts.is_loopback(host)  # a site's proxy cannot reach that
        options = options | {"timeout": min(SILENCE_SECONDS, self._seconds_left()), "allow_redirects": False}
        try:
            with super().request(
                method, url, stream=True, verify=settings.PORTAL_LMS_CA_FILE or True, **options
            ) as answer:
                answer._content = self._read(answer)
                return answer
        except requests.exceptions.SSLError as error:
            raise PlatformSilent(_("The certificate of `%s` is not trusted.") % host) from error
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            raise PlatformSilent(_("`%s` does not answer, or broke off its answer.") % host) from error

    def _read(self, answer: requests.Response) -> bytes:
        chunks = []
        while chunk := answer.raw.read1(64 * 1024, decode_content=True):
            self.bytes_left -= len(chunk)
            if self.bytes_left < 0:
                raise PlatformFault(_("The platform’s answer is larger than %d MB.") % (MAX_BYTES >> 20))
            chunks.append(chunk)
        return b"".join(chunks)

    def _seconds_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise PlatformSilent(_("The platform takes too long to answer."))
        return left


def _pause_asked_for(answer: requests.Response) -> float:
    """Older versions of Canvas say it with a 403."""
    if answer.status_code != 429 and not (answer.status_code == 403 and b"Rate Limit Exceeded" in answer.content[:200]):
        return 0
    asked, seconds = answer.headers.get("Retry-After", "").strip(), float(USUAL_PAUSE_SECONDS)
    with suppress(ValueError):
        seconds = float(asked) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked) else parse_http_date(asked) - time.time()
    return min(max(seconds, 0.1), LONGEST_PAUSE_SECONDS)


def absolute(base: str, reference: str) -> str:
    try:
        return urljoin(base, reference)
    except ValueError:
        return reference  # which `hosts.why_not` refuses


def document(answer: requests.Response) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := answer.json(), dict):
            return found
    address = printable(answer.url.partition("?")[0], 200)
    raise PlatformFault(_("The platform’s answer at `%s` is not the JSON that LTI describes.") % address)
