"""Registering a platform, by a link or by hand; the tool's keys; and what doctor says."""

import json
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from addons.lms import doctor, keys, tasks
from addons.lms.models import Platform, RegistrationLink, ToolKey
from addons.lms.services import registration
from core.actor import SHELL
from core.sync import restores
from tests.addons.lms.platform import TOOL, key_pair
from tests.api import api_as
from tests.factories import make_person
from tests.pages import text_of

FAMILY = "https://purl.imsglobal.org/spec/lti-platform-configuration"
ADDRESSES = ("issuer", "authorization_endpoint", "token_endpoint", "jwks_uri", "registration_endpoint")


def issue(platform, *more_hosts):
    fields = {"name": "LMS", "hosts": [platform.url, *more_hosts]}
    return platform.registering(registration.issue_link(actor=SHELL, fields=fields))


def test_an_admins_link_registers_one_platform(unregistered, client):
    client.force_login(make_person("boss", is_admin=True))
    page = client.post("/lms/", {"name": "Moodle", "hosts": unregistered.host, "username_claim": "email"})
    address, theirs = unregistered.registering(page.context["address"]), Client(enforce_csrf_checks=True)
    assert "Register Moodle" in text_of(theirs.get(address)) and unregistered.requests == []
    assert "Moodle is registered" in text_of(theirs.post(address))
    assert "was used" in text_of(theirs.post(address))

    [stored] = api_as().get("lms/platforms/").json()["results"]
    chosen = {"name": "Moodle", "deploymentIds": ["7"], "hosts": [unregistered.host], "usernameClaim": "email"}
    assert stored == unregistered.fields | chosen | {"courses": 0}
    # What Moodle demands, and what makes it share names and members (registration_helper.php).
    tool = json.loads(unregistered.asked("/registrations")[0].body)
    assert (tool["response_types"], tool["token_endpoint_auth_method"]) == (["id_token"], "private_key_jwt")
    assert tool["scope"].endswith("contextmembership.readonly") and {"name", "email"} <= set(tool[TOOL]["claims"])
    assert all(tool[TOOL][name] for name in ("domain", "target_link_uri"))


def test_canvas_gets_what_it_needs_and_keeps_its_own_issuer(unregistered, client):
    """doc/api/registration.md"""
    issuer = "https://canvas.example.org"  # never called
    unregistered.configuration_changes = {"issuer": issuer, FAMILY: {"product_family_code": "canvas"}}
    assert client.post(issue(unregistered, issuer)).status_code == 200
    assert unregistered.asked("/configuration")[0].headers["Authorization"] == "Bearer demo-token"
    tool = json.loads(unregistered.asked("/registrations")[0].body)[TOOL]
    assert tool["https://canvas.instructure.com/lti/privacy_level"] == "public"
    assert tool["messages"][0]["placements"] == ["course_navigation"]
    assert Platform.objects.values_list("issuer", "deployment_ids").get() == (issuer, [])


def test_a_registration_calls_only_the_hosts_that_the_admin_named_and_a_failure_keeps_the_link(
    unregistered, elsewhere, client
):
    address = issue(unregistered)
    other_configuration = address.replace(unregistered.host.replace(":", "%3A"), elsewhere.host)
    assert "not one of the platform’s hosts" in text_of(client.post(other_configuration))
    assert "status 401" in text_of(client.post(address.replace("demo-token", "stale")))
    for changes, words in [
        *(({name: elsewhere.url}, "not one of the platform’s hosts") for name in ADDRESSES),
        ({"token_endpoint": None}, "no usable token_endpoint"),
    ]:
        unregistered.configuration_changes = changes
        assert words in text_of(client.post(address))
    assert elsewhere.requests == [] and not Platform.objects.exists()
    unregistered.configuration_changes = {}
    assert client.post(address).status_code == 200


@pytest.mark.parametrize(
    "end",
    [
        lambda: registration.revoke_link(actor=SHELL, name="LMS"),
        lambda: RegistrationLink.objects.update(expires_at=timezone.now()),
        lambda: restores.database_restored.send(None),
    ],
)
def test_a_link_ends(unregistered, client, end):
    address = issue(unregistered)
    end()
    assert client.post(address).status_code == 400 and unregistered.requests == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "registered already"),
        ({"name": "Twin"}, "this issuer and client ID already"),
        ({"name": "a/b"}, "no slash"),
        ({"tokenUrl": "http://lms.example.org/token"}, "https address"),
        ({"hosts": ["*.example.org"]}, "is not a host"),
        ({"usernameClaim": "name"}, "Choose one of"),
    ],
)
def test_a_mistake_in_a_registration_by_hand_is_named(platform, changes, words):
    answer = api_as().post("lms/platforms/", json=platform.fields | changes)
    assert answer.status_code == 400 and words in answer.text


def test_a_rotated_key_signs_at_once_and_the_old_one_is_published_for_a_while(linked, client, monkeypatch):
    def published():
        return client.get("/lti/jwks/").json()["keys"]

    [old] = published()
    assert "d" not in old and "PRIVATE" not in str(list(ToolKey.objects.values()))
    monkeypatch.setattr(keys, "generate_key_pair", lambda size: key_pair("next year"))
    assert api_as().post("lms/rotate-key/").status_code == 204
    assert published()[1] == old and "status 400" in linked.sync("ada").error  # it has not fetched the new one yet

    ToolKey.objects.exclude(retired_at=None).update(retired_at=timezone.now() - timedelta(hours=2))
    linked.platform.tool_keys = {"keys": published()}
    assert old not in published() and linked.sync().error == ""
    tasks.forget_expired()
    assert ToolKey.objects.count() == 1


def test_a_new_secret_key_brings_a_new_tool_key(unregistered, settings, monkeypatch):
    settings.SECRET_KEY = "another secret"
    monkeypatch.setattr(keys, "generate_key_pair", lambda size: key_pair("next year"))
    assert keys.current() == key_pair("next year") and len(keys.published()) == 2


def test_doctor_tries_each_platform(linked):
    def verdicts():
        return [(verdict, f"{detail} {fix}") for _name, verdict, detail, fix in doctor.examine()]

    assert [verdict for verdict, _words in verdicts()] == ["ok"]
    linked.platform.routes["/token"] = lambda request: (401, {}, "")
    linked.sync("ada")
    (failed, why), (warning, which) = verdicts()
    assert (failed, warning) == ("FAILED", "warning") and "/lti/jwks/" in why and "physics" in which
    linked.platform.routes["/keys"] = lambda request: {"keys": [{"kty": "oct", "k": "c2VjcmV0"}]}
    assert "no RSA key" in verdicts()[0][1]
