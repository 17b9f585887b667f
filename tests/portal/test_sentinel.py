"""The settings for Sentinel. tests/system/test_pooler_and_sentinel.py has the failovers."""

import runpy

import pytest
from celery import Celery
from django.core.exceptions import ImproperlyConfigured
from kombu.exceptions import OperationalError

from core import redis_client
from portal.install import sentinels
from portal.settings import base, broker
from tests.servers.sentinel import MASTER, sentinel_group


@pytest.fixture
def configure(monkeypatch, settings):
    def configure(environment):
        """Returns Celery's connection."""
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        read = runpy.run_path(base.__file__)
        for name in ("CELERY_BROKER_URL", "CELERY_BROKER_USE_SSL", "CELERY_BROKER_TRANSPORT_OPTIONS"):
            setattr(settings, name, read.get(name))
        app = Celery(set_as_current=False, fixups=[])
        app.config_from_object(read, namespace="CELERY")
        return app.connection_for_write()

    return configure


def test_over_tls_certificates_are_checked_and_a_wrong_name_is_told(configure, server_folder, settings):
    with sentinel_group(server_folder("sentinel"), replicas=0, secure=True) as group:
        given = group.settings()
        url = given["PORTAL_REDIS_URL"]
        with configure(given) as connection:
            connection.default_channel.client.set("from", "celery")
        with redis_client.connect(settings.CELERY_BROKER_URL, 30) as client:
            assert client.get("from") == group.client(*group.servers).get("from") == b"celery"
        assert list(sentinels.problems()) == []

        configure({"PORTAL_REDIS_URL": url.replace(MASTER, "other")})
        assert [f"no master `other`. It has `{MASTER}`" in problem for problem, _ in sentinels.problems()] == [True] * 3

        distrustful = configure({"PORTAL_REDIS_URL": url.partition("?")[0]})
        with distrustful, pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            distrustful.ensure_connection(max_retries=0)


def test_a_sentinel_has_a_default_port(monkeypatch):
    monkeypatch.setenv("PORTAL_REDIS_URL", "redis://portal:pw@Main/1")
    monkeypatch.setenv("PORTAL_REDIS_SENTINELS", "one, [::1]:5000")
    url, _, options = broker.read()
    assert url == "sentinel://portal:pw@one:26379/1;sentinel://portal:pw@[::1]:5000/1"
    assert (options["master_name"], options["sentinel_kwargs"]["password"]) == ("Main", None)


@pytest.mark.parametrize(
    ("url", "addresses", "advice"),
    [
        ("redis://:hunter2@host:6379/0", "one", "the master's name"),
        ("redis://:hunter2/x@main/0", "one", "percent-encode"),
        ("redis://:[hunter2]@main/0", "one", "percent-encode"),
        ("redis://:hunter2@main/zero", "one", "what follows the host"),
        ("memory://", "one", "the master's name"),
        ("redis://main", "redis://:hunter2@one:26379", "`host:port`"),
        ("redis://main", "one:99999", "`host:port`"),
        ("redis://main", "one;two", "separated by commas"),
    ],
)
def test_a_mistake_is_refused_without_its_password(monkeypatch, url, addresses, advice):
    monkeypatch.setenv("PORTAL_REDIS_URL", url)
    monkeypatch.setenv("PORTAL_REDIS_SENTINELS", addresses)
    with pytest.raises(ImproperlyConfigured, match=advice) as refusal:
        broker.read()
    assert "hunter2" not in str(refusal.value)


def test_the_sentinels_password_may_begin_with_a_dollar(monkeypatch):
    monkeypatch.setenv("PORTAL_REDIS_URL", "redis://main")
    monkeypatch.setenv("PORTAL_REDIS_SENTINELS", "one")
    monkeypatch.setenv("PORTAL_REDIS_SENTINEL_PASSWORD", "$ecret")
    assert broker.read()[2]["sentinel_kwargs"]["password"] == "$ecret"
