"""Calling the ORM and the REST client from asyncio.

Checks of access have threads of their own, so that a slow cluster cannot hold them up.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from asgiref.sync import sync_to_async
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

    return await sync_to_async(run, thread_sensitive=False, executor=_calls)()


async def check(function: Callable[..., T], *args: Any) -> T:
    """For what only reads the database."""

    def run() -> T:
        close_old_connections()
        return function(*args)

    return await sync_to_async(run, thread_sensitive=False, executor=_checks)()
