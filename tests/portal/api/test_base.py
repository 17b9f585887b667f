import time

import pytest
from django.db import OperationalError

from core.errors import Fault
from portal.api import authentication, throttling
from portal.local.redis import Redis
from portal.local.state import StackFolder
from tenants import access
from tests.api import ApiClient, api_as
from tests.factories import make_person, make_tenant
from tests.servers.folders import skip_if_unavailable


def test_every_error_has_one_shape(admin):
    answers = {
        "invalid": admin.get("tenants/?dleted=true"),
        "unauthenticated": ApiClient().get("tenants/"),
        "forbidden": api_as(read_only=True).post("tenants/", json={}),
        "notFound": admin.get("nowhere/"),
        "methodNotAllowed": admin.delete("tenants/"),
        "unsupportedMediaType": admin.post("tenants/", "a=b", "application/x-www-form-urlencoded"),
    }
    assert [response.status_code for response in answers.values()] == [400, 401, 403, 404, 405, 415]
    for code, response in answers.items():
        assert (response.json()["code"], set(response.json())) == (code, {"code", "message", "errors"})
    assert "Did you mean `deleted`?" in answers["invalid"].json()["message"]
    assert answers["unauthenticated"]["WWW-Authenticate"] == "Bearer"


@pytest.mark.parametrize(("failure", "status"), [(OperationalError("a secret"), 503), (KeyError("a secret"), 500)])
def test_a_failure_is_json_and_tells_no_internals(admin, monkeypatch, failure, status):
    def fail(actor, **options):
        raise failure

    monkeypatch.setattr(access, "visible_tenants", fail)
    admin.raise_request_exception = False
    response = admin.get("tenants/")
    assert response.status_code == status and "secret" not in response.json()["message"]


def test_a_missing_slash_keeps_method_and_body(admin):
    response = admin.post("tenants?x=1", json={})
    assert (response.status_code, response["Location"]) == (308, "/api/v1/tenants/?x=1")


def test_a_session_cookie_opens_nothing(db):
    browser = ApiClient()
    browser.force_login(make_person("root", is_admin=True))
    assert browser.get("tenants/").status_code == 401


def test_a_merge_patch_and_a_browsers_accept_header_are_understood(admin):
    make_tenant("ada")
    body, headers = '\ufeff{"lastName": "Ö"}'.encode(), {"Accept": "text/html"}
    assert admin.patch("tenants/ada/", body, "application/merge-patch+json", headers=headers).json()["lastName"] == "Ö"


def test_a_keycloak_outage_is_503_and_not_a_bad_token(db, monkeypatch):
    def outage(token):
        raise Fault("Keycloak does not answer.")

    client = ApiClient(headers={"Authorization": "Bearer a.b.c"})
    assert client.get("me/").status_code == 401
    monkeypatch.setattr(authentication, "authenticate_access_token", outage)
    assert client.get("me/").json()["code"] == "unavailable"


def test_an_account_past_its_rate_is_told_how_long_to_wait(admin, settings, monkeypatch):
    monkeypatch.setattr(throttling, "WINDOW_SECONDS", 2 * int(time.time()))  # so that it cannot end in the test
    settings.PORTAL_API_RATE = 2
    ada = make_person("ada")
    answers = [api_as(ada).get("me/") for _ in range(3)]
    assert [response.status_code for response in answers] == [200, 200, 429]
    assert int(answers[2]["Retry-After"]) > 0 and "2 requests a minute" in answers[2].json()["message"]
    assert api_as(make_person("bob")).get("me/").status_code == 200
    assert {admin.get("tenants/").status_code for _ in range(3)} == {200}


def test_processes_share_their_count_and_keep_their_own_without_redis(server_folder, monkeypatch):
    with skip_if_unavailable():
        server = Redis(StackFolder(server_folder("redis")))
    monkeypatch.setattr(throttling, "PATIENCE_SECONDS", 20)
    one, other = throttling.RequestCounter(server.url), throttling.RequestCounter(server.url)
    try:
        server.process.start()
        assert [one.add("ada", 1), other.add("ada", 1), one.add("ada", 1), other.add("bob", 1)] == [1, 2, 3, 1]
    finally:
        server.process.kill()
    assert [one.add("ada", 1), one.add("ada", 1), one.add("ada", 2)] == [3, 4, 1]
