"""The answers for a database that is unavailable. These tests have none, as those answers have none."""

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.contrib.auth.decorators import login_not_required
from django.contrib.sessions.backends.base import UpdateError
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import DataError, OperationalError
from django.http import HttpResponse
from django.test import Client
from django.urls import path

from portal.signin.session_store import SessionStore
from portal.urls import handler400, handler500
from tests.portal.admin.conftest import Fields

__all__ = ["handler400", "handler500"]
pytestmark = pytest.mark.urls(__name__)


@login_not_required
def fail(request, error):
    raise error("an internal detail")


@login_not_required
def remember(request):
    request.session["seen"] = True
    return HttpResponse()


urlpatterns = [
    path("busy", fail, {"error": OperationalError}),
    path("unstorable", fail, {"error": DataError}),
    path("remember", remember),
]


@pytest.fixture
def client():
    return Client(raise_request_exception=False)


@pytest.fixture
def no_sessions(client, monkeypatch):
    def load(store):
        raise OperationalError("an internal detail")

    monkeypatch.setattr(SessionStore, "load", load)
    client.cookies["sessionid"] = "s" * 32


def test_a_page_says_when_to_try_again(client):
    response = client.get("/busy")
    assert (response.status_code, response["Retry-After"]) == (503, "5")
    assert "no-store" in response["Cache-Control"]
    assert "Try again" in response.text and "an internal detail" not in response.text


def test_a_form_comes_back_as_it_was_sent(client):
    typed = {"text": ['"><script>alert(1)</script>\nü'], "members": ["ada", "bob"], "empty": [""]}
    response = client.post("/busy", typed)
    assert response.status_code == 503 and "<script>alert" not in response.text
    assert Fields(response.text).values == typed


def test_secrets_and_files_are_asked_for_again(client):
    formats = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    key = Ed25519PrivateKey.generate().private_bytes(*formats).decode()
    sent = {"name": "laptop", "key": key, "password": "sesame", "file": SimpleUploadedFile("class.csv", b"ada")}
    page = client.post("/busy", sent).text
    assert "PRIVATE" not in page and "sesame" not in page and "is not kept" in page
    assert 'value="laptop"' in page and "Choose class.csv again" in page and "multipart/form-data" in page


def test_a_forged_form_gets_no_token(client, no_sessions):
    response = client.post("/busy", {"role": "manager"})
    assert response.status_code == 503 and Fields(response.text).values == {"role": ["manager"]}


def test_a_failure_in_a_middleware_is_json_for_the_api(client, no_sessions):
    response = client.get("/api/v1/me/")
    assert (response.status_code, response["Retry-After"], response.json()["code"]) == (503, "5", "unavailable")


def test_a_session_that_cannot_be_saved_is_no_bad_request(client, monkeypatch):
    def save(store):
        try:
            raise OperationalError
        except OperationalError:
            raise UpdateError  # noqa: B904 - as Django does

    monkeypatch.setattr(SessionStore, "save", save)
    assert client.get("/remember").status_code == 503


def test_a_value_that_the_database_refuses_is_a_bad_request(client):
    response = client.get("/unstorable")
    assert response.status_code == 400 and "NUL" in response.text
