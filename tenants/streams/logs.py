"""A container's log: followed in a page, or downloaded whole. Neither holds more than a chunk of it."""

import codecs
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import NoReturn

from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import Refused
from core.kube import streaming
from tenants.streams import containers, downloads, supervision, threads
from tenants.streams.containers import FoundContainer
from tenants.streams.sockets import PageSocket
from tenants.workloads import access as workloads
from tenants.workloads.access import NamespaceAccess
from tenants.workloads.text import visible

KIND = "log"
TAIL_LINES = 500
_UNFINISHED = re.compile(r"(\r|\x1b(\[[0-9;:]*)?)\Z")  # a line's end or a colour, of which the next chunk has the rest


async def read(actor: Actor, access: NamespaceAccess, pod: str, container: str, previous: bool) -> AsyncIterator[bytes]:
    """As the container wrote it."""
    found = await threads.call(containers.find, actor, access, pod, container)
    await threads.call(_note, actor, access, pod, found, previous)
    query = {"container": found.name, "previous": str(previous).lower()}
    async with aclosing(streaming.log(found.token, access.namespace.name, pod, query)) as chunks:
        async for chunk in chunks:
            yield chunk


@downloads.offer(KIND)
def download(actor: Actor, namespace: str, pod: str, container: str, previous: bool) -> downloads.Download:
    access = workloads.require(actor, namespace)
    name = "-".join(filter(None, (pod, container, "previous" if previous else "")))
    return downloads.Download(f"{name}.log", lambda: read(actor, access, pod, container, previous))


async def follow(page: PageSocket, actor: Actor, access: NamespaceAccess, pod: str, container: str) -> str:
    """Returns the sentence that says how it ended."""
    found = await threads.call(containers.find, actor, access, pod, container)
    await page.name(found)
    await threads.call(_note, actor, access, pod, found)
    query = {"container": found.name, "follow": "true", "tailLines": str(TAIL_LINES)}
    async with aclosing(streaming.log(found.token, access.namespace.name, pod, query)) as chunks:
        await anext(chunks)
        await page.start()
        await supervision.first_of(_show(page, chunks), _ignore_input(page))
    return _("The log ends here. Usually that means that the container has stopped or restarted.")


async def _show(page: PageSocket, chunks: AsyncGenerator[bytes, None]) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    held = ""
    async for chunk in chunks:
        text = held + decoder.decode(chunk)
        held = unfinished[0] if (unfinished := _UNFINISHED.search(text[-70:])) else ""
        await page.send(visible(text.removesuffix(held)).encode())
    await page.send(visible(held + decoder.decode(b"", final=True)).encode())


async def _ignore_input(page: PageSocket) -> NoReturn:
    while True:
        await page.input.get()


def _note(actor: Actor, access: NamespaceAccess, pod: str, found: FoundContainer, previous: bool = False) -> None:
    if previous and not found.has_restarted:
        text = _("The container `%(container)s` has not crashed or restarted, so it has no earlier log.")
        raise Refused("", text % {"container": found.name})
    if not found.has_started:
        text = _("The container `%(container)s` has not started yet, so it has no log. My workloads says why.")
        raise Refused("", text % {"container": found.name})
    workloads.note_visit(actor, access, f"log {pod}")
