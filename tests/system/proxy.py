"""A proxy on loopback between the portal and its real API server, which can be told to misbehave."""

import contextlib
import http.client
import random
import re
import ssl
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Proxy(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.chance = random.Random(1)
        self.refusal = 0  # the status given to one request in five
        self.deaf = False  # watch events are lost
        self.stale = set()  # the watches that will next ask for a version long gone
        self.watches = {}
        self.seen = Counter()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)

    def lead_to(self, cluster):
        """Returns the address to use in place of the cluster's."""
        self.target = urlsplit(cluster.url).netloc
        self.tls = ssl.create_default_context(cafile=cluster.certificate.ca_file)
        return f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request, client_address):
        """Clients are killed and servers stopped on purpose."""

    def expire_watches(self):
        """End each watch cleanly. The API server itself then answers its resumption with 410."""
        self.stale, self.deaf = set(self.watches), False
        for upstream in list(self.watches.values()):
            with contextlib.suppress(OSError, AttributeError):
                upstream.sock.shutdown(2)


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.upstream = http.client.HTTPSConnection(self.server.target, context=self.server.tls, timeout=300)

    def finish(self):
        self.upstream.close()
        super().finish()

    def log_message(self, *_):
        pass

    def relay(self):
        proxy, path, resource = self.server, self.path, self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        watching = "watch=true" in path
        refusal = proxy.refusal if proxy.chance.random() < 0.2 else 0
        # A 500 may come after the write has been made, so that only its answer is lost.
        if refusal and (refusal == 429 or watching or proxy.chance.random() < 0.5):
            return self.refuse(refusal)
        if watching and resource in proxy.stale:
            proxy.stale.discard(resource)
            path = re.sub(r"resourceVersion=\d+", "resourceVersion=1", path)
        self.upstream.request(self.command, path, body or None, dict(self.headers))
        answer = self.upstream.getresponse()
        if watching and answer.status == 200:
            proxy.watches[resource] = self.upstream
            return self.stream(answer)
        content = answer.read()
        return self.refuse(refusal) if refusal else self.answer(answer.status, content)

    do_GET = do_POST = do_PATCH = do_DELETE = relay

    def refuse(self, status):
        self.server.seen[status] += 1
        self.answer(status, b"try again later")

    def answer(self, status, content):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(content)

    def stream(self, answer):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()
        with contextlib.suppress(OSError, http.client.HTTPException):
            while line := answer.readline():
                self.server.seen[410] += b'"code":410' in line
                if not self.server.deaf:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
        self.wfile.write(b"0\r\n\r\n")
