"""The production settings. tests/deploy/test_chart.py runs them behind a TLS proxy."""

import os
import runpy
import secrets

import pytest
from django.core.exceptions import ImproperlyConfigured

from portal.settings import options

ENVIRONMENT = {
    "PORTAL_URL": "https://lab.example.org",
    "PORTAL_SECRET_KEY": secrets.token_hex(32),
    "PORTAL_DATABASE_URL": "sqlite://:memory:",
    "PORTAL_REDIS_URL": "memory://",
    "PORTAL_KEYCLOAK_URL": "https://sso.example.org",
    "PORTAL_OIDC_CLIENT_SECRET": "one",
    "PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET": "two",
}


def test_djangos_deployment_check_finds_nothing(wheel):
    addons = ",".join(options.ALL_ADDONS)
    done = wheel.run("check", "--deploy", "--fail-level=WARNING", PORTAL_ADDONS=addons, **ENVIRONMENT)
    assert done.returncode == 0 and "no issues" in done.stdout, done.stderr


def test_a_command_without_its_secrets_names_them_in_one_line(wheel):
    done = wheel.run("migrate", **ENVIRONMENT | {"PORTAL_SECRET_KEY": "", "PORTAL_OIDC_CLIENT_SECRET": "\n"})
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "Set PORTAL_SECRET_KEY, PORTAL_OIDC_CLIENT_SECRET in" in line


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "") for name in ENVIRONMENT),
        ("PORTAL_SECRET_KEY", "changeme"),
        ("PORTAL_URL", "http://lab.example.org"),
        ("PORTAL_URL", "lab.example.org"),
        ("PORTAL_URL", "https://example.org/lab"),
    ],
)
def test_a_missing_or_unsafe_setting_is_refused_by_name(monkeypatch, name, value):
    for key, text in (ENVIRONMENT | {name: value}).items():
        monkeypatch.setenv(key, text)
    monkeypatch.setattr(options, "PORTAL_URL", os.environ["PORTAL_URL"])
    with pytest.raises(ImproperlyConfigured, match=name):
        runpy.run_module("portal.settings.production")
