"""Writes through libcurl, which takes less than half of urllib3's processor time. Callers get urllib3's types."""

import functools
import os
import ssl
import threading
import time
from collections.abc import Mapping
from http.client import responses
from urllib.parse import urlsplit

import pycurl
import urllib3
from kubernetes.client import Configuration
from kubernetes.client.rest import should_bypass_proxies
from urllib3.connection import port_by_scheme

RENEW_SECONDS = 60  # libcurl keeps certificates for as long as its handle lives, and their files can be replaced
_INSECURE = (pycurl.E_SSL_CONNECT_ERROR, pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CERTPROBLEM)


def _handle(configuration: Configuration, connect_seconds: int) -> pycurl.Curl:
    """It connects as the `kubernetes` package would."""
    system, own_authority = ssl.get_default_verify_paths(), configuration.ssl_ca_cert
    ca_file, ca_folder = (own_authority, None) if own_authority else (system.cafile, system.capath)
    files = {
        pycurl.CAINFO: ca_file,
        pycurl.CAPATH: ca_folder,
        pycurl.PROXY_CAINFO: ca_file,
        pycurl.PROXY_CAPATH: ca_folder,
        pycurl.SSLCERT: configuration.cert_file,
        pycurl.SSLKEY: configuration.key_file,
    }
    is_direct = not configuration.proxy or should_bypass_proxies(configuration.host, configuration.no_proxy or "")
    options = {
        **{option: os.fsencode(path) for option, path in files.items() if path},
        **dict.fromkeys((pycurl.SSL_VERIFYPEER, pycurl.PROXY_SSL_VERIFYPEER), int(configuration.verify_ssl)),
        **dict.fromkeys((pycurl.SSL_VERIFYHOST, pycurl.PROXY_SSL_VERIFYHOST), 2 * configuration.verify_ssl),
        pycurl.CONNECT_TO: [f"::{urlsplit(configuration.host).netloc}"] if configuration.tls_server_name else None,
        pycurl.PROXY: "" if is_direct else configuration.proxy,
        pycurl.PROXYPORT: 0 if is_direct else port_by_scheme.get(urlsplit(configuration.proxy).scheme, 0),
        pycurl.NOPROXY: "",
        pycurl.CONNECTTIMEOUT: connect_seconds,
        pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,  # as for reads
        pycurl.NOSIGNAL: 1,
        pycurl.PATH_AS_IS: 1,  # or an object named `..` would stand for its namespace
    }
    curl = pycurl.Curl()
    for option, value in ({pycurl.CAINFO: None, pycurl.CAPATH: None} | options).items():  # trust nothing built in
        curl.setopt(option, value)
    return curl


class Writer(threading.local):
    """Each thread has a kept-alive connection of its own."""

    def __init__(self, configuration: Configuration, connect_seconds: int) -> None:
        server, name = urlsplit(configuration.host), configuration.tls_server_name or ""
        self._origin = f"{server.scheme}://{f'[{name}]' if ':' in name else name or server.netloc}"
        self._headers = [f"Host: {server.netloc}", "Expect:"]
        self._new_handle = functools.partial(_handle, configuration, connect_seconds)
        self._renew_at = 0.0

    def send(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str], wait: int
    ) -> urllib3.HTTPResponse:
        """Once only. Left alone, libcurl sends again what got no answer, though the server may have acted on it."""
        if time.monotonic() >= self._renew_at:
            self._curl, self._renew_at = self._new_handle(), time.monotonic() + RENEW_SECONDS
        curl, attempts = self._curl, iter([pycurl.PREREQFUNC_OK])
        curl.setopt(pycurl.PREREQFUNCTION, lambda *_: next(attempts, pycurl.PREREQFUNC_ABORT))
        curl.setopt(pycurl.URL, self._origin + path)
        curl.setopt(pycurl.CUSTOMREQUEST, method)
        curl.setopt(pycurl.POSTFIELDS, body or b"")
        curl.setopt(pycurl.HTTPHEADER, [*self._headers, *map(": ".join, headers.items())])
        curl.setopt(pycurl.TIMEOUT, wait)
        try:
            data = curl.perform_rb()
        except pycurl.error as error:
            code, message = error.args
            failure = urllib3.exceptions.SSLError if code in _INSECURE else urllib3.exceptions.ProtocolError
            raise failure(message) from error
        status, delay = curl.getinfo(pycurl.RESPONSE_CODE), curl.getinfo(pycurl.RETRY_AFTER)
        return urllib3.HTTPResponse(data, {"Retry-After": str(delay)}, status, reason=responses.get(status))
