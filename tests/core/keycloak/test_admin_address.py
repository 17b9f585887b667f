"""A real Keycloak under two host names. The public one is a proxy that keeps the admin API and `master` to itself."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import StringIO
from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError, call_command

from core.keycloak import client
from core.pause import Pause
from portal.install import doctor
from portal.local.state import HOST, free_port
from portal.local.tls import loopback_session
from portal.signin import provider
from tests.core.mail.test_delivery import Server


class PublicAddress(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content = self.server.refusal, b""
        if not self.path.startswith(("/admin", "/realms/master")):
            upstream = http.client.HTTPConnection(self.server.target, timeout=120)
            upstream.request(self.command, self.path, body or None, dict(self.headers))
            answer = upstream.getresponse()
            status, content = answer.status, answer.read()
            upstream.close()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = relay

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def split_realm(keycloak_server):
    with ThreadingHTTPServer((HOST, 0), PublicAddress) as proxy:
        proxy.target = urlsplit(keycloak_server.url).netloc
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        realm = keycloak_server.make_realm()
        realm.proxy, realm.public = proxy, f"http://localhost:{proxy.server_port}"
        yield realm
        proxy.shutdown()


@pytest.fixture
def site(split_realm, settings, monkeypatch):
    monkeypatch.setattr(client, "_pause", Pause())
    monkeypatch.setenv("no_proxy", f"localhost,{HOST}")
    monkeypatch.setenv("KEYCLOAK_ADMIN_PASSWORD", split_realm.server.admin_password)
    public = {"PORTAL_KEYCLOAK_URL": split_realm.public, "PORTAL_URL": "http://127.0.0.1:8000"}
    for name, value in (split_realm.settings() | public).items():
        setattr(settings, name, value)
        monkeypatch.setenv(name, value)
    split_realm.proxy.refusal = 403
    return split_realm


def set_up(site):
    flag = f"--admin={site.server.admin_username}"
    call_command("setup_realm", flag, stdout=(printed := StringIO()), stderr=StringIO())
    return printed.getvalue()


@pytest.mark.parametrize("refusal", [403, 404])
def test_a_blocked_admin_api_is_named_with_the_setting_for_it(site, refusal):
    site.proxy.refusal = refusal
    assert doctor._sign_in() == provider.issuer()
    with pytest.raises(doctor.Failed) as failure:
        doctor._keycloak_admin()
    assert "PORTAL_KEYCLOAK_ADMIN_URL" in failure.value.fix
    with pytest.raises(CommandError, match="PORTAL_KEYCLOAK_ADMIN_URL"):
        set_up(site)


@pytest.mark.parametrize("fixed_name", [False, True], ids=["name from the request", "fixed name"])
def test_accounts_are_managed_at_the_admin_address_and_links_need_a_fixed_name(site, settings, fixed_name):
    settings.PORTAL_KEYCLOAK_ADMIN_URL = site.server.url
    smtp, name = Server(free_port()), f"ada-{fixed_name}".lower()
    relay = {"host": HOST, "port": str(smtp.port), "from": "keycloak@example.org"}
    site.call("PUT", "", {"smtpServer": relay, "attributes": {"frontendUrl": site.public if fixed_name else ""}})
    client._connection.cache_clear()  # its token names the issuer of before

    assert f"url: {site.public}/realms/{site.name}" in set_up(site)
    assert doctor._sign_in() and doctor._keycloak_admin()
    keycloak = client.Keycloak()
    sub = keycloak.create_user(name, {"email": f"{name}@example.org"})
    keycloak.grant(sub, [keycloak.role("workspace-a:user")])
    assert site.roles_of(sub) == {"workspace-a:user"}

    smtp.start()
    try:
        keycloak.send_password_link(sub)
    finally:
        smtp.stop()
    [(_, mail)] = smtp.received
    assert f"{site.public if fixed_name else site.server.url}/realms/" in mail.get_body(["plain"]).get_content()
    assert any("password links" in result.detail for result in doctor._realm_warnings()) != fixed_name

    # Why the token is not taken from the public address.
    with loopback_session() as session:
        token = session.post(provider.endpoint("token"), keycloak.login.form, timeout=60).json()["access_token"]
        session.headers["Authorization"] = f"Bearer {token}"
        answer = session.get(f"{site.server.url}/admin/realms/{site.name}/users/count", timeout=60)
    assert answer.status_code == (200 if fixed_name else 401)
