"""How fast we may call the API server: under the operator's cap, and not at all while it has asked for a pause."""

import functools
import threading
import time

import redis
from django.conf import settings

from core import redis_client
from core.pause import Pause

REDIS_PAUSE_SECONDS = 5

# Takes the next free moment for a request, and returns the microseconds until then.
_TAKE_TURN = """
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
local turn = math.max(now, tonumber(redis.call('GET', KEYS[1]) or 0))
redis.call('SET', KEYS[1], string.format('%.0f', turn + ARGV[1]), 'EX', 600)
return turn - now
"""


@functools.cache
def _redis(url: str) -> redis.Redis:
    return redis_client.connect(url, 1)


class RateLimiter:
    """All processes share the cap through Redis. While that is down, each keeps to it alone."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next_turn = 0.0
        self._server_pause, self._redis_pause = Pause(), Pause()

    def pause(self, seconds: float) -> None:
        self._server_pause.start(seconds)

    @property
    def paused_for(self) -> float:
        return self._server_pause.seconds_left

    def wait(self) -> None:
        if pause := self.paused_for:
            time.sleep(pause)
        if rate := settings.PORTAL_REQUESTS_PER_SECOND:
            time.sleep(self.take_turn(1 / rate))

    def take_turn(self, interval: float) -> float:
        """Seconds until the caller's request may go."""
        now = time.monotonic()
        if not self._redis_pause.seconds_left:
            try:
                wait = _redis(settings.CELERY_BROKER_URL).eval(_TAKE_TURN, 1, "cluster-turn", str(interval * 1e6))
                return int(str(wait)) / 1e6
            except (redis.RedisError, ValueError):
                self._redis_pause.start(REDIS_PAUSE_SECONDS)
        with self._lock:
            turn = max(now, self._next_turn)
            self._next_turn = turn + interval
        return turn - now
