"""The only way across the border of the node's network namespace: TCP, relayed from loopback to loopback.

The node and its pods reach the API server. The host reaches the kubelet, the ingress proxy and each node port.
The gateway runs inside, so that it reaches pods. The host reaches it, and it reaches the web process.
A socket belongs to the namespace of the thread that made it, so no device, route or rule is needed on the host.
"""

import ctypes
import json
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

import requests

from portal.local import tls
from portal.local.node.configuration import ADDRESS
from portal.local.state import HOST

CLONE_NEWNET = 0x40000000
READY = "Relaying."
NewSocket = Callable[[], socket.socket]


def sockets_in(namespace: Path) -> NewSocket:
    def enter() -> None:
        with namespace.open() as file:
            if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), f"Cannot enter {namespace}")

    thread = ThreadPoolExecutor(1, initializer=enter)
    return lambda: thread.submit(socket.socket).result()


class Forward:
    """Listens on a port of `listen` on one side, and connects to the same port of `address` on the other."""

    def __init__(self, port: int, near: NewSocket, far: NewSocket, address: str, listen: str = HOST) -> None:
        self._far, self._target = far, (address, port)
        self._listener = near()
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._listener.bind((listen, port))
        self._listener.listen()
        Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)  # which wakes the thread, unlike close()

    def _accept(self) -> None:
        with self._listener, suppress(OSError):
            while True:
                Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, self._far() as server, suppress(OSError):
            server.connect(self._target)
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                end.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # a deleted pod says no goodbye
            answers = Thread(target=_copy, args=[server, client], daemon=True)
            answers.start()
            _copy(client, server)
            answers.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def node_ports(session: requests.Session, url: str) -> Iterator[set[int]]:
    """The cluster's TCP node ports, again after every change to a Service."""
    while True:
        with suppress(requests.RequestException):
            listing = session.get(url, timeout=60)
            listing.raise_for_status()
            services = {service["metadata"]["uid"]: service for service in listing.json()["items"]}
            yield _ports_of(services)
            query = {"watch": "true", "resourceVersion": listing.json()["metadata"]["resourceVersion"]}
            with session.get(url, params=query, stream=True, timeout=(60, None)) as events:
                events.raise_for_status()
                for event in map(json.loads, events.iter_lines(chunk_size=None)):
                    if event["type"] == "ERROR":
                        break
                    services[uid := event["object"]["metadata"]["uid"]] = event["object"]
                    if event["type"] == "DELETED":
                        del services[uid]
                    yield _ports_of(services)
        time.sleep(1)


def _ports_of(services: dict[str, Any]) -> set[int]:
    ports = (port for service in services.values() for port in service["spec"].get("ports", []))
    return {port["nodePort"] for port in ports if "nodePort" in port and port["protocol"] == "TCP"}


def main(
    namespace: str, api_port: str, kubelet_port: str, ca_file: str, ingress_ports: str = "", web_port: str = ""
) -> None:
    host, node = socket.socket, sockets_in(Path(namespace))
    Forward(int(api_port), node, host, HOST)
    Forward(int(api_port), node, host, HOST, listen=ADDRESS)
    if web_port:
        Forward(int(web_port), node, host, HOST)  # pods have a loopback of their own
    for fixed in (kubelet_port, *ingress_ports.split()):
        Forward(int(fixed), host, node, ADDRESS)
    print(READY, flush=True)
    session = tls.loopback_session(Path(ca_file))
    session.headers["Authorization"] = f"Bearer {os.environ['TOKEN']}"
    forwards: dict[int, Forward] = {}
    for ports in node_ports(session, f"https://{HOST}:{api_port}/api/v1/services"):
        for port in forwards.keys() - ports:
            forwards.pop(port).close()
        for port in ports - forwards.keys():
            try:
                forwards[port] = Forward(port, host, node, ADDRESS)
            except OSError as error:
                print(f"Node port {port} cannot be opened on {HOST}: {error.strerror}.", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
