"""The production settings. tests/deploy/test_chart.py runs them behind a TLS proxy."""

import os
import runpy
import secrets
import ssl

import pytest
from celery import Celery
from django.core.exceptions import ImproperlyConfigured

from portal.settings import base, options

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


def test_redis_over_tls_has_its_certificate_checked(monkeypatch):
    monkeypatch.setenv("PORTAL_REDIS_URL", "rediss://redis.example.org/0")
    app = Celery(set_as_current=False, fixups=[])
    app.config_from_object(runpy.run_path(base.__file__), namespace="CELERY")
    assert app.connection_for_write().ssl == {"ssl_cert_reqs": ssl.CERT_REQUIRED}
