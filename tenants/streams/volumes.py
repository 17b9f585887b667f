"""A volume's files, read through a short-lived pod that mounts it read-only. None of the owner's programs runs."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from django.utils.translation import gettext as _

from core.actor import Actor
from core.audit.models import record
from core.errors import Fault
from core.kube import kinds, readers, streaming
from core.kube.kinds import Object, name_of
from core.kube.streaming import RemoteCommand
from tenants.streams import downloads, reader_pods, threads
from tenants.streams.archives import ZipStream
from tenants.streams.tar import TarReader, VolumeFile
from tenants.workloads import access as workloads
from tenants.workloads import clients
from tenants.workloads.access import NamespaceAccess
from tenants.workloads.text import one_line

KIND = "volume"
DOWNLOADED = "download volume"
NOTE = "NOT-IN-THIS-ARCHIVE.txt"
START_SECONDS = 45  # many proxies wait only a minute for an answer
SILENT_SECONDS = 300
# It stays until we say that all has arrived: output that is under way when a command ends can be lost.
_TAR = ["sh", "-c", f"tar -cf - -C {readers.MOUNT} .; read -r _"]


class OpenVolume:
    def __init__(self, tar: RemoteCommand) -> None:
        self._tar, self._reader = tar, TarReader(self._read)
        self.left_out = self._reader.left_out  # sentences; complete once `files` has ended

    async def files(self) -> AsyncIterator[VolumeFile]:
        """The regular files. No link is followed."""
        async for file in self._reader.files():
            yield file
        with suppress(ConnectionError):
            await self._tar.write(b"\n")
        while await self._read():
            pass
        for line in self._tar.errors.decode(errors="replace").splitlines():
            self._reader.leave_out(one_line(line, 1000))

    async def _read(self) -> bytes:
        async with asyncio.timeout(SILENT_SECONDS):
            return await self._tar.read()


@asynccontextmanager
async def reading(actor: Actor, namespace: str, claim: str) -> AsyncIterator[OpenVolume]:
    """The actor must be one who may download there. It writes no audit entry."""
    access = await threads.check(lambda: workloads.require(actor, namespace, files=True))
    pod = await threads.call(reader_pods.plan, actor, access, claim)
    starting = asyncio.create_task(threads.call(reader_pods.start, actor, access, pod))
    try:
        await asyncio.shield(starting)
        await _until_running(actor, access, pod)
        token = await threads.call(clients.token_for, actor, access)
        async with streaming.execute(token, namespace, name_of(pod), readers.CONTAINER, _TAR) as tar:
            yield OpenVolume(tar)
    finally:
        await asyncio.shield(_remove(pod, starting))


async def _remove(pod: Object, starting: asyncio.Task[None]) -> None:
    """A thread cannot be cancelled, so the pod may be yet to come."""
    await asyncio.gather(starting, return_exceptions=True)
    await threads.call(reader_pods.remove, pod)


async def _until_running(actor: Actor, access: NamespaceAccess, pod: Object) -> None:
    client = await threads.call(clients.client_for, actor, access)
    until = time.monotonic() + START_SECONDS
    while True:
        status = (await threads.call(client.get, kinds.POD, name_of(pod), access.namespace.name) or {}).get(
            "status", {}
        )
        if status.get("phase") == "Running":
            return
        if status.get("phase") != "Pending" or time.monotonic() > until:
            waiting = [one.get("state", {}).get("waiting", {}) for one in status.get("containerStatuses", ())]
            said = (one.get("message") for one in (*waiting, status, *status.get("conditions", ())))
            reason = one_line(next(filter(None, said), status.get("phase", "Deleted")), 300)
            text = _("The pod that reads the volume did not start. Try again in a minute. Kubernetes says: %(reason)s")
            raise Fault(text % {"reason": reason})
        await asyncio.sleep(0.3)


@downloads.offer(KIND)
def download(actor: Actor, namespace: str, claim: str) -> downloads.Download:
    access = workloads.require(actor, namespace, files=True)

    def audit() -> None:
        course = access.workspace.name if access.workspace else ""
        owner, where = access.namespace.owner, {"namespace": namespace, "name": claim}
        record(actor, DOWNLOADED, owner.kind, owner.name, workspace=course, after=where | workloads.by_whom(access))
        workloads.note_visit(actor, access, f"download {claim}")

    return downloads.Download(f"{claim}.zip", lambda: _zipped(actor, namespace, claim), audit)


async def _zipped(actor: Actor, namespace: str, claim: str) -> AsyncIterator[bytes]:
    archive, notes = ZipStream(), []
    async with reading(actor, namespace, claim) as volume:
        yield b""
        async for file in volume.files():
            if archive.is_full:
                text = _("An archive holds only so many files. %(path)s and all that come after it are missing.")
                notes.append(text % {"path": file.path})
                break
            path = f"{claim}/{file.path}"
            async for data in archive.add(path, file.chunks, modified=file.modified, executable=file.executable):
                yield data
    if notes := notes + volume.left_out:
        async for data in archive.add(NOTE, "".join(f"{note}\n" for note in notes).encode()):
            yield data
    yield archive.close()
