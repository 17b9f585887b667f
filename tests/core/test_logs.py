import json
import logging
import sys

import pytest

from core import logs
from tests.api import api_as

SECRET = "Zk3-vQ9_xT7mW2pL5nR8sY"


def line(message, formatter=logs.JsonFormatter, exc_info=None):
    return formatter().format(logging.LogRecord("test", logging.ERROR, "", 0, message, (), exc_info))


@pytest.mark.parametrize(
    "template",
    [
        "GET /join/{}/ 200",
        "to /sign-in/?next=%2Fjoin%2F{}%2F",
        "https://portal.example.org/sign-in/emergency/?key={}",
        "/oidc/callback/?state={0}&session_state={0}&code={0}",
        "Cannot connect to redis://:{}@redis:6379/0",
        "postgres://portal:p@ss/{}@db/portal",
        "host=db password={} user=portal",
        "{{'access_token': '{0}', \"client_secret\": \"{0}\"}}",
        "Authorization: Bearer {}",
        "token tpt_{}",
        "id token eyJhbGciOiJSUzI1NiJ9.{0}.{0}",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n",
    ],
)
def test_a_secret_reaches_no_log_in_a_message_or_an_exception(template):
    text = template.format(SECRET)
    try:
        raise ValueError(text)
    except ValueError:
        written = [line(text, formatter, sys.exc_info()) for formatter in (logs.JsonFormatter, logs.TextFormatter)]
    assert all(SECRET not in one and logs.HIDDEN in one for one in written)


def test_the_portals_own_secrets_are_hidden_in_any_form(monkeypatch):
    monkeypatch.setenv("PORTAL_WEBHOOK_SECRET", SECRET)
    assert json.loads(line(f"Error handling /validate/{SECRET}"))["message"] == "Error handling /validate/[hidden]"


def test_ordinary_text_stays_as_it_is_and_on_one_line():
    text = 'https://keycloak:8443/users/ada@example.org: 403 for "ada" in /workspaces/x/join/\nsecond line'
    assert json.loads(line(text))["message"] == text
    assert "\n" not in line(text) + line(text, logs.TextFormatter)


def test_a_request_is_logged_with_its_id_and_account_and_without_its_query(db, client, caplog):
    caplog.handler.setFormatter(logs.JsonFormatter())
    api = api_as()
    response = api.get("tenants/?search=someone", headers={"X-Request-ID": "from-the-proxy-1"})
    forged = client.get(f"/join/{SECRET}/", headers={"X-Request-ID": '"} {"level": "x'})
    client.get("/healthz")
    first, second = map(json.loads, caplog.text.splitlines())
    assert response["X-Request-ID"] == first["request_id"] == "from-the-proxy-1"
    assert (first["path"], first["status"], first["account"]) == (
        "/api/v1/tenants/",
        200,
        response.wsgi_request.user.pk,
    )
    assert (second["path"], second["request_id"]) == ("/join/[hidden]/", forged["X-Request-ID"])
    assert forged["X-Request-ID"].isalnum() and "someone" not in caplog.text
