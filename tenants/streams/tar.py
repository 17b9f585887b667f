"""Reading the output of `tar` as it arrives. Whoever wrote the files chose their names, so none is trusted."""

import re
import tarfile
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote

from django.utils.translation import gettext as _

from core.errors import Fault

LONGEST_NAME = 8192
LISTED = 1000  # of the entries that are left out
# What Windows reads as a separator or refuses, control and direction marks, and bytes that are no UTF-8.
_UNSAFE = re.compile('[\\\\:*?"<>|\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\udc80-\udcff]|[. ]$')


@dataclass(frozen=True)
class VolumeFile:
    path: str  # relative, and cannot lead out of the folder that it is unpacked in
    size: int
    modified: datetime
    executable: bool
    chunks: AsyncIterator[bytes]  # good until the next file is asked for


def safe_path(name: str) -> str:
    """What is unsafe is written as in a URL. That includes the last dot of `..`."""

    def escaped(found: re.Match[str]) -> str:
        return "%2E" if found[0] == "." else quote(found[0], safe="", errors="surrogateescape")

    return "/".join(_UNSAFE.sub(escaped, part) for part in name.split("/") if part not in ("", "."))


class TarReader:
    def __init__(self, read: Callable[[], Awaitable[bytes]]) -> None:
        """`read` gives nothing at the end."""
        self._read, self._buffer, self._unread = read, b"", 0
        self.left_out: list[str] = []

    def leave_out(self, sentence: str) -> None:
        if len(self.left_out) <= LISTED:
            self.left_out.append(sentence[:1000] if len(self.left_out) < LISTED else _("There are more."))

    async def files(self) -> AsyncIterator[VolumeFile]:
        """The regular files. Raises `Fault` unless the archive is whole."""
        long: dict[bytes, str] = {}
        while entry := await self._header():
            self._unread = entry.size
            if entry.type in (tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK) and entry.size <= LONGEST_NAME:
                long[entry.type] = (await self._exactly(entry.size)).rstrip(b"\0").decode(errors="surrogateescape")
                self._unread = 0
            else:
                path = safe_path(long.pop(tarfile.GNUTYPE_LONGNAME, entry.name))
                target = long.pop(tarfile.GNUTYPE_LONGLINK, entry.linkname)
                if entry.type in (tarfile.REGTYPE, tarfile.AREGTYPE) and path:
                    modified = datetime.fromtimestamp(min(max(entry.mtime, 0), 2**32), UTC)
                    yield VolumeFile(path, entry.size, modified, bool(entry.mode & 0o100), self._content())
                elif not entry.isdir():
                    self.leave_out(_why_left_out(entry, path, target))
            async for _skipped in self._content():
                pass
            await self._exactly(-entry.size % tarfile.BLOCKSIZE)

    async def _header(self) -> tarfile.TarInfo | None:
        block = await self._exactly(tarfile.BLOCKSIZE)
        if not any(block):
            return None
        try:
            entry = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
        except tarfile.HeaderError:
            raise _broke_off() from None
        if entry.size < 0:
            raise _broke_off()
        return entry

    async def _content(self) -> AsyncIterator[bytes]:
        while self._unread:
            chunk = await self._some(self._unread)
            self._unread -= len(chunk)
            yield chunk

    async def _some(self, most: int) -> bytes:
        if not (buffer := self._buffer or await self._read()):
            raise _broke_off()
        self._buffer = buffer[most:]
        return buffer[:most]

    async def _exactly(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            data += await self._some(count - len(data))
        return data


def _why_left_out(entry: tarfile.TarInfo, path: str, target: str) -> str:
    if entry.issym():
        shown = "".join(one if one.isprintable() else "?" for one in target)
        return _("%(path)s is a link to %(target)s") % {"path": path, "target": shown}
    if entry.islnk():
        return _("%(path)s is the same file as %(target)s") % {"path": path, "target": safe_path(target)}
    return _("%(path)s is not an ordinary file") % {"path": path}


def _broke_off() -> Fault:
    return Fault(_("Reading the volume broke off. If a program is writing to it, stop that and try again."))
