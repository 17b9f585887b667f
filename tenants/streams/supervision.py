"""Who may have a stream open, how many, and for how long."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Generic, NoReturn, TypeVar

from django.conf import settings
from django.db import Error as DatabaseError
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.actor import Actor, Door
from core.errors import Fault, Forbidden, NotFound, Refused
from core.kube.rest import KubeError
from tenants.accounts import sessions
from tenants.streams import threads
from tenants.workloads.text import one_line

logger = logging.getLogger(__name__)
T = TypeVar("T")

UNCONFIRMED_SECONDS = 45  # so long a stream outlasts the database; with one pause between checks, that is a minute
DOWNLOADS_PER_PERSON = 3  # each may hold a pod, and the list of an archive's files


class Permit(Generic[T]):
    """A session's right to one stream. `allow` reads only the database, and raises if the actor may not."""

    def __init__(self, session_key: str, allow: Callable[[Actor], T]) -> None:
        self._session_key, self._allow = session_key, allow

    async def confirm(self) -> tuple[Actor, T]:
        return await threads.check(self._ask)

    async def watch(self) -> NoReturn:
        """Raises as soon as it no longer holds."""
        confirmed_at = time.monotonic()
        while (left := confirmed_at + UNCONFIRMED_SECONDS - time.monotonic()) > 0:
            with suppress(DatabaseError, TimeoutError):
                async with asyncio.timeout(left):
                    await asyncio.sleep(settings.PORTAL_STREAMS_CHECK_SECONDS)
                    await self._confirm_again()
                confirmed_at = time.monotonic()
        raise Fault(_("The portal’s database is out of reach, so your access could not be confirmed."))

    async def _confirm_again(self) -> None:
        try:
            await self.confirm()
        except NotFound:
            raise Forbidden(_("You no longer have access to this.")) from None

    def _ask(self) -> tuple[Actor, T]:
        if not (account := sessions.account_of(self._session_key)):
            raise Forbidden(_("Your session has ended. Please sign in again."))
        actor = account.actor(Door.PAGE)
        return actor, self._allow(actor)


class StreamCounts:
    """Of this process alone."""

    def __init__(self) -> None:
        self._all: Counter[str] = Counter()
        self._downloads: Counter[str] = Counter()

    @contextmanager
    def counting(self, actor: Actor, *, download: bool = False) -> Iterator[None]:
        if self._all[actor.name] >= (most := settings.PORTAL_STREAMS_PER_PERSON):
            text = ngettext(
                "You have %(count)d terminal, log or download open, which is the limit. Close it first.",
                "You have %(count)d terminals, logs and downloads open, which is the limit. Close one first.",
                most,
            )
            raise Refused("", text % {"count": most})
        if download and self._downloads[actor.name] >= DOWNLOADS_PER_PERSON:
            raise Refused("", _("You have several downloads under way. Wait until one has finished."))
        counters = [self._all, self._downloads] if download else [self._all]
        for counter in counters:
            counter[actor.name] += 1
        try:
            yield
        finally:
            for counter in counters:
                counter -= Counter([actor.name])


async def first_of(*parts: Coroutine[Any, Any, T]) -> T:
    """Run them side by side until one returns or raises. The others are cancelled, and have ended by then."""
    tasks = [asyncio.create_task(part) for part in parts]
    try:
        done, _pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def sentence_for(error: Exception) -> str:
    """Why a stream could not start or go on. Call it while the error is being handled."""
    if isinstance(error, KubeError):
        logger.warning("A stream failed: %s", error)
        if not error.status:
            return _("The cluster does not answer. Try again in a moment.")
        return _("The cluster could not do this: %(reason)s") % {"reason": one_line(error.said or error, 500)}
    if isinstance(error, Refused | Forbidden | NotFound | Fault):
        return str(error)
    if isinstance(error, DatabaseError):
        return _("The portal’s database is busy or out of reach. Try again in a few seconds.")
    if not isinstance(error, ConnectionError):
        logger.exception("A stream failed")
    return _("Something went wrong in the portal. Try again.")
