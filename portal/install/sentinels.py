"""What `doctor` asks each Sentinel. One that answers is enough to run on, so the others could be lost unnoticed."""

from collections.abc import Iterator

from django.conf import settings
from redis.exceptions import AuthenticationError, RedisError

from core import redis_client


def are_used() -> bool:
    return settings.CELERY_BROKER_URL.startswith(redis_client.SENTINEL)


def problems() -> Iterator[tuple[str, str]]:
    """Each with its fix."""
    if not are_used():
        return
    name = redis_client.master_name()
    with redis_client.sentinels(settings.CELERY_BROKER_URL) as group:
        for sentinel in group.sentinels:
            address = "{host}:{port}".format_map(sentinel.get_connection_kwargs())
            try:
                masters = sentinel.sentinel_masters()
            except AuthenticationError:
                yield f"{address} refuses the password.", "Correct PORTAL_REDIS_SENTINEL_PASSWORD."
            except (RedisError, OSError) as error:
                yield f"{address} does not answer as one ({error}).", "Start it, or correct PORTAL_REDIS_SENTINELS."
            else:
                if name not in masters:
                    known = ", ".join(f"`{other}`" for other in masters) or "none"
                    yield f"{address} has no master `{name}`. It has {known}.", "Correct the name in PORTAL_REDIS_URL."
