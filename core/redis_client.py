"""A client for the Redis that is Celery's broker, for what processes count together."""

from typing import Any

from django.conf import settings
from kombu.utils.url import url_to_parts
from redis import Redis, Sentinel
from redis.backoff import NoBackoff
from redis.retry import Retry

SENTINEL = "sentinel://"
SCHEMES = ("redis://", "rediss://", SENTINEL)


def connect(url: str, seconds: float) -> Redis:
    """It waits that long for an answer, and never tries twice. With Sentinels, each new connection asks them anew."""
    options: dict[str, Any] = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), seconds)
    options["retry"] = Retry(NoBackoff(), 0)
    if not url.startswith(SENTINEL):
        return Redis.from_url(url, **options)
    first = url_to_parts(url.partition(";")[0])
    options |= {"username": first.username, "password": first.password, "db": int(first.path or 0)}
    if tls := getattr(settings, "CELERY_BROKER_USE_SSL", None):
        options |= {"ssl": True, **tls}
    return sentinels(url).master_for(master_name(), **options)


def sentinels(url: str) -> Sentinel:
    addresses = [(parts.hostname, parts.port or 26379) for parts in map(url_to_parts, url.split(";"))]
    limits = {"socket_timeout": 1, "socket_connect_timeout": 1}  # for a site's own settings, which may have none
    return Sentinel(addresses, sentinel_kwargs=limits | _transport_options().get("sentinel_kwargs", {}))


def master_name() -> str:
    return _transport_options()["master_name"]


def _transport_options() -> dict[str, Any]:
    return settings.CELERY_BROKER_TRANSPORT_OPTIONS
