"""The rate limit: requests of one account in one minute of the clock.

Processes share their count in Redis. While it is away each counts for itself, so the API never depends on it.
"""

import logging
import time
from collections import Counter
from functools import cache
from typing import Any

import redis
from django.conf import settings
from django.utils.translation import gettext as _
from rest_framework.exceptions import Throttled
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from core import redis_client
from core.pause import Pause
from tenants.models import Account

logger = logging.getLogger(__name__)

WINDOW_SECONDS = 60
PATIENCE_SECONDS = 0.25
PAUSE_SECONDS = 10


class RequestCounter:
    def __init__(self, url: str) -> None:
        self.window, self.pause = 0, Pause()
        self.own: Counter[str] = Counter()
        self.shared = redis_client.connect(url, PATIENCE_SECONDS) if url.startswith(redis_client.SCHEMES) else None

    def add(self, caller: str, window: int) -> int:
        """Count one request, and return how many there have been in this window."""
        if window != self.window:
            self.window, self.own = window, Counter()
        self.own[caller] += 1
        return max(self.own[caller], self._add_shared(f"portal:rate:{window}:{caller}"))

    def _add_shared(self, key: str) -> int:
        if self.shared is None or self.pause.seconds_left:
            return 0
        try:
            both = self.shared.pipeline()
            both.incr(key)
            both.expire(key, 2 * WINDOW_SECONDS)
            return both.execute()[0]
        except (redis.RedisError, OSError) as error:
            self.pause.start(PAUSE_SECONDS)
            logger.warning("Redis does not answer (%s). Each process keeps its own count of API requests.", error)
            return 0


counter = cache(RequestCounter)


class AccountRate(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        account = request.user
        if not isinstance(account, Account):
            return True
        limit = settings.PORTAL_API_ADMIN_RATE if account.is_admin else settings.PORTAL_API_RATE
        window, elapsed = divmod(int(time.time()), WINDOW_SECONDS)
        if limit and counter(settings.CELERY_BROKER_URL).add(account.sub, window) > limit:
            raise Throttled(WINDOW_SECONDS - elapsed, _("You can make %d requests a minute.") % limit)
        return True
