"""Kept-alive connections to the API server. The `kubernetes` package supplies configuration, credentials and TLS."""

import functools
import os
import threading
import time
from importlib import import_module
from urllib.parse import urlsplit

import urllib3
import yaml
from django.conf import settings

from core.errors import Fault
from core.kube.metadata import MANAGER
from core.kube.rate_limit import RateLimiter

CONNECT_SECONDS = 3
TOKEN_SECONDS = 5  # asking the package for the token costs a fifth of a request

_connecting = threading.Lock()


class Connection:
    def __init__(self, kubeconfig: str) -> None:
        from kubernetes import config  # slow to import, and most web processes never need it
        from kubernetes.client import Configuration
        from kubernetes.client.rest import RESTClientObject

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
        self._root = urlsplit(configuration.host).path.rstrip("/")
        self._token, self._token_until = "", 0.0
        self.rate_limiter = RateLimiter()

    def open(self, method: str, path: str, body: bytes | None, wait: float) -> urllib3.BaseHTTPResponse:
        patch_type = "json-patch+" if body and body.startswith(b"[") else "merge-patch+"
        headers = {
            "Accept": "application/json",
            "Content-Type": f"application/{patch_type if method == 'PATCH' else ''}json",
            "User-Agent": MANAGER,
        }
        if time.monotonic() >= self._token_until:
            self._token = self._configuration.get_api_key_with_prefix("BearerToken")
            self._token_until = time.monotonic() + TOKEN_SECONDS
        if self._token:
            headers["Authorization"] = self._token
        return self._pool.urlopen(
            method,
            self._root + path,
            body,
            headers,
            timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=wait),
            retries=False,
            redirect=False,
            assert_same_host=False,
            preload_content=False,
        )


def preload() -> None:
    """Import the package ahead of the first request, which would otherwise take a second longer."""
    import_module("kubernetes.config")


@functools.cache
def _of_process(kubeconfig: str, pid: int) -> Connection:
    return Connection(kubeconfig)


def current() -> Connection:
    """One per process, since a pool that crosses a fork shares its sockets."""
    with _connecting:
        return _of_process(settings.PORTAL_KUBECONFIG, os.getpid())
