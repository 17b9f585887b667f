import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from portal.signin import provider


class Issuer(ThreadingHTTPServer):
    """Serves a key set and one answer to a code, so that tests can sign tokens that Keycloak never would."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answers)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.down, self.key_fetches, self.exchange = False, 0, (400, {"error": "invalid_grant"})
        self.rotate("first")

    def rotate(self, key_id):
        self.key, self.key_id = ec.generate_private_key(ec.SECP256R1()), key_id

    def key_set(self):
        self.key_fetches += 1
        public = jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        return 200, {"keys": [public | {"kid": self.key_id, "use": "sig", "alg": "ES256"}]}

    def token(self, typ="Bearer", *, age=0, admin=False, key=None, algorithm="ES256", **changes):
        """A claim given as None is left out."""
        issued = int(time.time()) - age
        claims = {"iss": provider.issuer(), "aud": "tenant-portal", "azp": "tenant-portal", "typ": typ, "sid": "one"}
        claims |= {"sub": "sub-ada", "preferred_username": "ada", "iat": issued, "exp": issued + 300}
        claims |= {"resource_access": {"k8s" if admin else "another": {"roles": ["admin"]}}} | changes
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(given, self.key if key is None else key, algorithm, {"kid": self.key_id})


class Answers(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(*self.server.key_set())

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(*self.server.exchange)

    def answer(self, status, body):
        self.send_response(502 if self.server.down else status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def issuer(db, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    provider.key_ring.cache_clear()
    with Issuer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings.PORTAL_KEYCLOAK_URL, settings.PORTAL_URL = server.url, "http://testserver"
        settings.PASSWORD_SIGN_IN = False
        yield server
        server.shutdown()
