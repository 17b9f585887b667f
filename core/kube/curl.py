"""Writes through libcurl, which takes a third of urllib3's processor time for one. Callers get urllib3's types."""

import ssl
import threading
from collections.abc import Mapping
from http.client import responses
from urllib.parse import urlsplit

import pycurl
import urllib3
from kubernetes.client import Configuration
from kubernetes.client.rest import should_bypass_proxies

_INSECURE = (pycurl.E_SSL_CONNECT_ERROR, pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CERTPROBLEM)


class Writer(threading.local):
    """Each thread has a connection of its own, made as the `kubernetes` package would make it."""

    def __init__(self, configuration: Configuration, connect_seconds: int) -> None:
        server, system = urlsplit(configuration.host), ssl.get_default_verify_paths()
        own_authority = configuration.ssl_ca_cert
        ca_file, ca_folder = (own_authority, None) if own_authority else (system.cafile, system.capath)
        is_direct = not configuration.proxy or should_bypass_proxies(configuration.host, configuration.no_proxy or "")
        options = {
            pycurl.SSL_VERIFYPEER: int(configuration.verify_ssl),
            pycurl.SSL_VERIFYHOST: 2 * configuration.verify_ssl,
            pycurl.SSLCERT: configuration.cert_file,
            pycurl.SSLKEY: configuration.key_file,
            pycurl.CONNECT_TO: [f"::{server.netloc}"] if configuration.tls_server_name else None,
            pycurl.PROXY: "" if is_direct else configuration.proxy,
            pycurl.PROXY_CAINFO: ca_file,
            pycurl.NOPROXY: "",
            pycurl.CONNECTTIMEOUT: connect_seconds,
            pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,  # HTTP/2 costs both ends more
            pycurl.NOSIGNAL: 1,
            pycurl.PATH_AS_IS: 1,  # or an object named `..` would stand for its namespace
        }
        self._curl = pycurl.Curl()
        self._curl.setopt(pycurl.CAINFO, ca_file)  # None takes away what libcurl was built to trust
        self._curl.setopt(pycurl.CAPATH, ca_folder)
        for option, value in options.items():
            if value is not None:
                self._curl.setopt(option, value)
        self._origin = f"{server.scheme}://{configuration.tls_server_name or server.netloc}"
        self._headers = [f"Host: {server.netloc}", "Expect:"]

    def send(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str], wait: int
    ) -> urllib3.HTTPResponse:
        """Once only. Left alone, libcurl sends again what got no answer, though the server may have acted on it."""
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
