"""Kept-alive connections to the API server. The `kubernetes` package supplies configuration, credentials and TLS."""

import copy
import functools
import os
import ssl
import threading
import time
from importlib import import_module
from urllib.parse import quote, urlsplit

import urllib3
import yaml
from django.conf import settings

from core.errors import Fault
from core.kube.metadata import MANAGER
from core.kube.rate_limit import RateLimiter

CONNECT_SECONDS = 3
PAGES_AGENT = f"{MANAGER}-pages"  # so that `managedFields` never take a person's write for the portal's own
TOKEN_SECONDS = 5  # asking the package for the token costs a fifth of a request

_connecting = threading.Lock()


class Connection:
    def __init__(self, kubeconfig: str) -> None:
        from kubernetes import config  # slow to import, and most web processes never need it
        from kubernetes.client import Configuration
        from kubernetes.client.rest import RESTClientObject

        from core.kube.curl import Writer

        self._configuration = configuration = Configuration()
        try:
            if kubeconfig:
                config.load_kube_config(kubeconfig, client_configuration=configuration, persist_config=False)
            else:
                config.load_incluster_config(configuration)
        except (config.ConfigException, OSError, yaml.YAMLError) as error:
            raise Fault(f"No access to a cluster ({error}). Check PORTAL_KUBECONFIG.", lasting=True) from error
        configuration.connection_pool_maxsize = settings.PORTAL_SYNC_THREADS + 32  # a watch holds one each
        self._pool = RESTClientObject(configuration).pool_manager.connection_from_url(configuration.host)
        self._writer = Writer(copy.copy(configuration), CONNECT_SECONDS)
        # The API server prefers a client certificate to a token, so people's tokens need connections without ours.
        plain = copy.copy(configuration)
        plain.cert_file = plain.key_file = None
        self._plain_pool = RESTClientObject(plain).pool_manager.connection_from_url(configuration.host)
        self.url: str = configuration.host.rstrip("/")
        self._root = quote(urlsplit(configuration.host).path.rstrip("/"), safe="/%:@!$&'()*+,;=")
        self._token, self._token_until = "", 0.0
        self.rate_limiter = RateLimiter()

    def tls(self) -> ssl.SSLContext:
        """For another HTTP client that sends people's tokens. It trusts the API server, and holds no certificate."""
        configuration = self._configuration
        context = ssl.create_default_context(cafile=configuration.ssl_ca_cert, cadata=configuration.ca_cert_data)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many clusters' own authorities lack an extension
        if not configuration.verify_ssl:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def open(
        self, method: str, path: str, body: bytes | None, wait: float | urllib3.Timeout, *, token: str = ""
    ) -> urllib3.BaseHTTPResponse:
        """With a `token`, the request is its owner's and carries none of the portal's credentials."""
        return (self._plain_pool if token else self._pool).urlopen(
            method,
            self._root + path,
            body,
            self._headers(method, path, body, token),
            timeout=wait if isinstance(wait, urllib3.Timeout) else urllib3.Timeout(connect=CONNECT_SECONDS, read=wait),
            retries=False,
            redirect=False,
            assert_same_host=False,
            preload_content=False,
        )

    def write(self, method: str, path: str, body: bytes | None, wait: int) -> urllib3.BaseHTTPResponse:
        """As the portal, and cheaper than `open`. The whole answer must have come within `wait`."""
        return self._writer.send(method, self._root + path, body, self._headers(method, path, body), wait)

    def _headers(self, method: str, path: str, body: bytes | None, token: str = "") -> dict[str, str]:
        headers = {
            "Accept": "application/json",
            "Content-Type": _content_type(method, path, body),
            "User-Agent": PAGES_AGENT if token else MANAGER,
        }
        if authorization := f"Bearer {token}" if token else self._own_authorization():
            headers["Authorization"] = authorization
        return headers

    def _own_authorization(self) -> str:
        if time.monotonic() >= self._token_until:
            self._token = self._configuration.get_api_key_with_prefix("BearerToken")
            self._token_until = time.monotonic() + TOKEN_SECONDS
        return self._token


def _content_type(method: str, path: str, body: bytes | None) -> str:
    if method != "PATCH":
        return "application/json"
    if "force=true" in path.partition("?")[2].split("&"):  # which only a server-side apply may say
        return "application/apply-patch+yaml"
    return "application/json-patch+json" if body and body.startswith(b"[") else "application/merge-patch+json"


def preload() -> None:
    """Import the packages ahead of the first request, which would otherwise take a second longer."""
    import_module("kubernetes.config")
    import_module("core.kube.curl")


@functools.cache
def _of_process(kubeconfig: str, pid: int) -> Connection:
    return Connection(kubeconfig)


def current() -> Connection:
    """One per process, since a pool that crosses a fork shares its sockets."""
    with _connecting:
        return _of_process(settings.PORTAL_KUBECONFIG, os.getpid())
