"""One ZIP file with each team's manifests, last logs and volumes, made as it is sent.

All is read as the person who downloads it. What cannot be read is named in the README, and holds up no other team.
"""

import hashlib
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import Fault, Forbidden, NotFound, Refused
from core.kube import documents, kinds, metadata, readers
from core.kube.kinds import Kind, Object, labels_of, name_of
from core.kube.quick import QuickClient
from core.kube.rest import READ_SECONDS
from teaching.assignments.collection import exports, last_logs
from teaching.assignments.models import Assignment, Team
from tenants.streams import threads, volumes
from tenants.streams.archives import ZipStream
from tenants.streams.tar import VolumeFile, safe_path
from tenants.workloads import access as workloads
from tenants.workloads import clients

# For the volumes of one team, so that none can crowd the others out.
TEAM_BYTES = 2 * 1024**3
TEAM_FILES = 20_000
MOST_NOTES = 100
_TROUBLE = (Fault, Refused, Forbidden, NotFound, OSError)  # the last includes a timeout


@dataclass
class CollectedTeam:
    team: Team
    members: list[str]
    missing: list[str] = field(default_factory=list)
    size: int = 0
    files: int = 0

    @property
    def folder(self) -> str:
        return f"teams/{safe_path(self.team.name)}"

    def note(self, what: str, why: object) -> None:
        if len(self.missing) <= MOST_NOTES:
            why = str(why) or _("The cluster stopped answering.")
            self.missing.append(f"{what}: {why}" if len(self.missing) < MOST_NOTES else _("There are more."))


class CollectionArchive:
    def __init__(self, actor: Actor, assignment: Assignment, team_name: str = "") -> None:
        self.actor, self.assignment, self.team_name = actor, assignment, team_name
        self._zip, self._checksums = ZipStream(), bytearray()

    async def chunks(self) -> AsyncIterator[bytes]:
        began, teams = timezone.now(), await threads.call(self._teams)
        yield b""
        for one in teams:
            if self._zip.is_full:
                one.note(one.folder, _("The archive holds too many files already. Download this team by itself."))
                continue
            try:
                async for data in self._team(one):
                    yield data
            except _TROUBLE as error:
                one.note(one.folder, error)
        context = {"assignment": self.assignment, "teams": teams, "began": began, "by": self.actor.name, **limits()}
        readme = await threads.call(render_to_string, "teaching/assignments/collection_readme.txt", context)
        async for data in self._add("README.txt", readme.encode()):
            yield data
        async for data in self._zip.add("SHA256SUMS", bytes(self._checksums)):
            yield data
        yield self._zip.close()

    def _teams(self) -> list[CollectedTeam]:
        teams = self.assignment.teams.filter(deleted_at=None, **({"name": self.team_name} if self.team_name else {}))
        rows = teams.select_related("namespace").prefetch_related("members__tenant").order_by("name")
        return [CollectedTeam(team, [member.tenant.username for member in team.members.all()]) for team in rows]

    async def _team(self, one: CollectedTeam) -> AsyncIterator[bytes]:
        for path, content in await threads.call(lambda: list(_kept(one))):
            async for data in self._add(f"{one.folder}/{path}", content):
                yield data
        client = await threads.call(self._enter, one.team)
        claims = []
        for kind in (*exports.KINDS, *(exports.RBAC_KINDS if self.assignment.rbac else ())):
            if kind is kinds.POD and one.team.closed_at:
                continue  # whatever runs now, staff have started
            items = await threads.call(_list, client, kind, one.team)
            if kind is kinds.CLAIM:
                claims = items
                continue
            for item in items:
                for path, content in await threads.call(_files_of, client, one, kind, item):
                    async for data in self._add(f"{one.folder}/{path}", content):
                        yield data
        for claim in claims:
            # Its manifest goes out only now, so that no proxy sees two waits for a pod with nothing in between.
            async for data in self._add(f"{one.folder}/{_path(kinds.CLAIM, claim)}", _yaml(kinds.CLAIM, claim)):
                yield data
            try:
                async for data in self._volume(one, name_of(claim)):
                    yield data
            except _TROUBLE as error:
                one.note(f"volumes/{name_of(claim)}", error)

    def _enter(self, team: Team) -> QuickClient:
        access = workloads.require(self.actor, team.namespace.name)
        workloads.note_visit(self.actor, access, "download")
        client = clients.client_for(self.actor, access, wait=READ_SECONDS)
        client.seconds = READ_SECONDS
        return client

    async def _volume(self, one: CollectedTeam, claim: str) -> AsyncIterator[bytes]:
        skipped = 0
        async with volumes.reading(self.actor, one.team.namespace.name, claim) as volume:
            async for file in volume.files():
                path = f"volumes/{safe_path(claim)}/{file.path}"
                one.files += 1 + len(path.encode()) // 200  # a long name takes the room of several
                fits = one.size + file.size <= TEAM_BYTES
                skipped += 0 if fits else file.size  # it has to be read past, and a sparse file can have any size
                if one.files > TEAM_FILES or self._zip.is_full or skipped > 4 * TEAM_BYTES:
                    one.note(path, _("Past the limit. This file and the rest of the volume are missing."))
                    break
                if not fits:
                    one.note(path, _("It would take this team past the size limit."))
                    continue
                one.size += file.size
                content = _until_trouble(one, path, file)
                async for data in self._add(f"{one.folder}/{path}", content, file.modified, file.executable):
                    yield data
        for sentence in volume.left_out:
            one.note(f"volumes/{claim}", sentence)

    async def _add(
        self,
        path: str,
        content: bytes | AsyncIterable[bytes],
        modified: datetime | None = None,
        executable: bool = False,
    ) -> AsyncIterator[bytes]:
        checksum = hashlib.sha256(content if isinstance(content, bytes) else b"")

        async def summed(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
            async for chunk in chunks:
                checksum.update(chunk)
                yield chunk

        body = content if isinstance(content, bytes) else summed(content)
        async for data in self._zip.add(path, body, modified=modified, executable=executable):
            yield data
        self._checksums += f"{checksum.hexdigest()}  {path}\n".encode()


def limits() -> dict[str, int]:
    return {"most_gib": TEAM_BYTES // 1024**3, "most_files": TEAM_FILES, "log_lines": last_logs.LINES}


async def _until_trouble(one: CollectedTeam, path: str, file: VolumeFile) -> AsyncIterator[bytes]:
    """An entry that has been begun must be ended, or the rest of the archive could not be read."""
    try:
        async for chunk in file.chunks:
            yield chunk
    except _TROUBLE:
        one.note(path, _("Reading broke off, so this file is cut short."))


def _list(client: QuickClient, kind: Kind, team: Team) -> list[Object]:
    items = (item for page in client.pages(kind, team.namespace.name) for item in page["items"] or ())
    return [item for item in items if exports.is_work(kind, item) and not _is_portals(kind, item)]


def _is_portals(kind: Kind, item: Object) -> bool:
    if kind is kinds.POD:
        return readers.is_reader(item)
    return kind in exports.RBAC_KINDS and labels_of(item).get(metadata.MANAGED_BY) == metadata.MANAGER


def _path(kind: Kind, item: Object) -> str:
    return f"manifests/{kind.plural}/{safe_path(name_of(item))}.yaml"


def _yaml(kind: Kind, item: Object) -> bytes:
    return documents.dump([exports.manifest(kind, item)]).encode()


def _files_of(client: QuickClient, one: CollectedTeam, kind: Kind, item: Object) -> list[tuple[str, bytes]]:
    files = [(_path(kind, item), _yaml(kind, item))]
    for name, query in last_logs.logs_of(item).items() if kind is kinds.POD else ():
        path = f"logs/{name_of(item)}/{name}.log"
        try:
            files.append((path, last_logs.tail(client, item, query).encode()))
        except Fault as fault:
            one.note(path, fault)
    return files


def _kept(one: CollectedTeam) -> Iterator[tuple[str, bytes]]:
    for pod in one.team.kept_pods.all() if one.team.closed_at else ():
        yield _path(kinds.POD, pod.manifest), _yaml(kinds.POD, pod.manifest)
        for name, text in pod.logs.items():
            if text is None:
                one.note(
                    f"logs/{pod.name}/{name}.log", _("It could not be read in the seconds before its pod stopped.")
                )
            else:
                yield f"logs/{pod.name}/{name}.log", text.encode()
