"""Calling the ORM and the REST client from asyncio.

Checks of access have threads of their own, so that a slow cluster cannot hold them up.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from django.db import close_old_connections, connections

T = TypeVar("T")

_calls = ThreadPoolExecutor(16, "call")
_checks = ThreadPoolExecutor(2, "check")


async def call(function: Callable[..., T], *args: Any, **options: Any) -> T:
    """These threads are many and mostly idle, so they keep no connection to the database."""

    def run() -> T:
        try:
            return function(*args, **options)
        finally:
            connections.close_all()

    return await _in_thread(_calls, run)


async def check(function: Callable[..., T], *args: Any) -> T:
    """For what only reads the database."""

    def run() -> T:
        close_old_connections()
        return function(*args)

    return await _in_thread(_checks, run)


def _in_thread(pool: ThreadPoolExecutor, run: Callable[[], T]) -> asyncio.Future[T]:
    """The context holds the person's language."""
    return asyncio.get_running_loop().run_in_executor(pool, copy_context().run, run)
