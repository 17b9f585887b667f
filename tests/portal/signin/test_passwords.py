import os
import subprocess
import sys

import pytest

from core.actor import SHELL
from portal.local import demo
from tenants import services
from tenants.models import Tenant

pytestmark = pytest.mark.django_db


def attempt(client, username="student", password="student", url="/sign-in/"):
    response = client.post(url, {"username": username, "password": password})
    return response, "_auth_user_id" in client.session


def test_a_demo_account_signs_in_and_lands_where_it_wanted(client):
    demo.load()
    response, signed_in = attempt(client, "Student ", url="/sign-in/?next=/keys/")
    assert signed_in and response.url == "/keys/"


def test_a_wrong_password_keeps_the_username(client):
    demo.load()
    response, signed_in = attempt(client, password="teacher")
    assert not signed_in and "do not match" in response.text and 'value="student"' in response.text


def test_without_demo_data_no_password_works(client):
    response, signed_in = attempt(client, "admin", "admin")
    assert not signed_in and "emergency_sign_in" in response.text


def test_no_password_works_unless_the_settings_allow_it(client, settings):
    demo.load()
    settings.PASSWORD_SIGN_IN = False
    assert not attempt(client, "admin", "admin")[1]


def test_a_suspended_demo_account_is_told_so(client):
    demo.load()
    services.suspend(actor=SHELL, tenant=Tenant.objects.get(name="student"))
    response, signed_in = attempt(client)
    assert not signed_in and "Your account is suspended" in response.text


@pytest.mark.parametrize(
    ("flavour", "keycloak", "outcome"),
    [
        ("production", "https://sso.example.org", "False"),
        ("production", "", "Set PORTAL_KEYCLOAK_URL"),
        ("local", "", "loopback only"),
    ],
)
def test_no_environment_turns_passwords_on_at_a_public_address(flavour, keycloak, outcome):
    secrets = ("SECRET_KEY", "REDIS_URL", "OIDC_CLIENT_SECRET", "KEYCLOAK_SYNC_CLIENT_SECRET", "PASSWORD_SIGN_IN")
    environ = os.environ | {f"PORTAL_{name}": "true" for name in secrets} | {"PASSWORD_SIGN_IN": "true"}
    environ |= {"PORTAL_URL": "https://lab.example.org", "PORTAL_DATABASE_URL": "sqlite://:memory:"}
    environ["PORTAL_SECRET_KEY"] = "0123456789abcdef" * 4
    command = [sys.executable, "-c", f"import portal.settings.{flavour} as s; print(s.PASSWORD_SIGN_IN)"]
    done = subprocess.run(command, env=environ | {"PORTAL_KEYCLOAK_URL": keycloak}, capture_output=True, text=True)
    assert outcome in (done.stdout or done.stderr).splitlines()[-1]


def test_the_demo_help_desk_finds_the_demo_refusal(client):
    demo.load()
    assert attempt(client, "support", "support")[1]
    assert "Demo Newcomer" in client.get("/help-desk/?q=newcomer").text
