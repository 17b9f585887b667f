"""A shell in a container, joined to a page."""

import asyncio
import re
from contextlib import suppress
from typing import NoReturn

from django.conf import settings
from django.utils.translation import gettext as _

from core.actor import Actor
from core.audit.models import record
from core.errors import Fault, Refused
from core.kube import streaming
from core.kube.streaming import RemoteCommand
from tenants.streams import containers, signals, supervision, threads
from tenants.streams.containers import FoundContainer
from tenants.streams.sockets import HEARTBEAT_SECONDS, PageSocket
from tenants.workloads import access as workloads
from tenants.workloads.access import NamespaceAccess
from tenants.workloads.text import one_line

OPENED = "open terminal"
SHELL = ["sh", "-c", "export TERM=xterm-256color; command -v bash >/dev/null && exec bash; exec sh"]
_NO_SHELL = re.compile(r"executable file .*not found|no such file or directory", re.IGNORECASE)


async def run(page: PageSocket, actor: Actor, access: NamespaceAccess, pod: str, container: str) -> str:
    """Returns the sentence that says how it ended."""
    found = await threads.call(containers.find, actor, access, pod, container)
    await page.name(found)
    await threads.call(_note, actor, access, pod, found)
    async with streaming.execute(found.token, access.namespace.name, pod, found.name, SHELL, tty=True) as shell:
        await page.start()
        terminal = OpenTerminal(page, shell)
        await supervision.first_of(terminal.show(), terminal.type(), terminal.report_use(access.namespace.name, pod))
    return ending(shell)


def _note(actor: Actor, access: NamespaceAccess, pod: str, found: FoundContainer) -> None:
    """The entry is written first, so that no shell is without one."""
    if not found.is_running:
        text = _("The container `%(container)s` is not running, so it has no terminal. My workloads says why.")
        raise Refused("", text % {"container": found.name})
    namespace = access.namespace
    where = {"namespace": namespace.name, "pod": pod, "container": found.name}
    course = access.workspace.name if access.workspace else ""
    record(actor, OPENED, namespace.owner_kind, namespace.owner_name, workspace=course, after=where)
    workloads.note_visit(actor, access, f"terminal {pod}")


class OpenTerminal:
    def __init__(self, page: PageSocket, shell: RemoteCommand) -> None:
        self.page, self.shell = page, shell
        self._used = asyncio.Event()

    async def show(self) -> None:
        while output := await self.shell.read():
            self._used.set()
            await self.page.send(output)

    async def type(self) -> NoReturn:
        """If the shell has gone, `show` says how."""
        while True:
            with suppress(ConnectionError):
                try:
                    async with asyncio.timeout(HEARTBEAT_SECONDS):
                        given = await self.page.input.get()
                except TimeoutError:
                    await self.shell.keep_alive()
                    continue
                self._used.set()
                await (self.shell.write(given) if isinstance(given, bytes) else self.shell.resize(*given))

    async def report_use(self, namespace: str, pod: str) -> NoReturn:
        while True:
            await self._used.wait()
            self._used.clear()
            await threads.call(signals.terminal_used.send_robust, None, namespace=namespace, pod=pod)
            await asyncio.sleep(settings.PORTAL_STREAMS_CHECK_SECONDS)


def ending(shell: RemoteCommand) -> str:
    if not shell.status:
        raise Fault(_("The connection to the container broke off."))
    if shell.exit_code == 0:
        return _("The shell has ended.")
    if shell.exit_code == 137:
        return _("The shell was killed. The container may have been stopped, or have run out of memory.")
    if shell.exit_code is not None:
        return _("The shell has ended, with exit code %(code)d.") % {"code": shell.exit_code}
    if _NO_SHELL.search(reason := shell.status.get("message", "")):
        raise Refused("", _("This container’s image has no shell (`sh`). Read its log, or use an image that has one."))
    raise Fault(_("The shell could not be started: %(reason)s") % {"reason": one_line(reason, 500)})
