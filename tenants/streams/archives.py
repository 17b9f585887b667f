"""A ZIP file that is written as it is sent. Every desktop opens one.

`zipfile` would keep an object for each entry, several times the size of the list that ends the archive.
"""

import struct
import zlib
from collections.abc import AsyncIterable, AsyncIterator
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from core.errors import Refused

DIRECTORY_BYTES = 32 * 1024 * 1024  # about 250,000 files
_SPARE_BYTES = 1024 * 1024  # for what says that the archive is full
_LARGE = 0xFFFFFFFF  # from here on a size or an offset needs ZIP64
_FLAGS = 0x0808  # names are UTF-8, and sizes follow the data
_VERSION, _UNIX, _DEFLATE = 45, 3 << 8, 8


class ZipStream:
    def __init__(self) -> None:
        self._directory, self._count, self._offset = bytearray(), 0, 0

    @property
    def is_full(self) -> bool:
        return len(self._directory) >= DIRECTORY_BYTES

    async def add(
        self,
        path: str,
        content: bytes | AsyncIterable[bytes],
        *,
        modified: datetime | None = None,
        executable: bool = False,
    ) -> AsyncIterator[bytes]:
        """The archive's next bytes. `path` must be safe already."""
        if len(self._directory) >= DIRECTORY_BYTES + _SPARE_BYTES:
            raise Refused("", _("There are too many files for one archive."))
        name, stamp = path.encode(), _stamp(modified or timezone.now())
        head = struct.pack("<4s3HI12x2H", b"PK\3\4", 20, _FLAGS, _DEFLATE, stamp, len(name), 0) + name
        compressor = zlib.compressobj(1, wbits=-15)
        checksum = size = packed = 0
        unsent = head  # a small file then takes one write
        async for chunk in _once(content) if isinstance(content, bytes) else content:
            checksum, size = zlib.crc32(chunk, checksum), size + len(chunk)
            if data := compressor.compress(chunk):
                packed += len(data)
                yield unsent + data
                unsent = b""
        packed += len(last := compressor.flush())
        sizes = struct.pack("<2Q" if max(size, packed) >= _LARGE else "<2I", packed, size)
        tail = struct.pack("<4sI", b"PK\7\10", checksum) + sizes
        yield unsent + last + tail

        numbers, extra = (packed, size, self._offset), b""
        if max(numbers) >= _LARGE:
            numbers, extra = (0xFFFFFFFF,) * 3, struct.pack("<2H3Q", 1, 24, size, packed, self._offset)
        mode = 0o100755 if executable else 0o100644
        known = (_UNIX | _VERSION, _VERSION if extra else 20, _FLAGS, _DEFLATE, stamp, checksum, *numbers[:2])
        self._directory += struct.pack(
            "<4s4H4I2H6x2I", b"PK\1\2", *known, len(name), len(extra), mode << 16, numbers[2]
        )
        self._directory += name + extra
        self._count += 1
        self._offset += len(head) + packed + len(tail)

    def close(self) -> bytes:
        """The archive's last bytes."""
        ending, self._directory = self._directory, bytearray()
        count, size, start = self._count, len(ending), self._offset
        if count >= 0xFFFF or start >= _LARGE:
            ending += struct.pack("<4sQ2H8x4Q", b"PK\6\6", 44, _VERSION, _VERSION, count, count, size, start)
            ending += struct.pack("<4sIQI", b"PK\6\7", 0, start + size, 1)
            count, size, start = 0xFFFF, 0xFFFFFFFF, 0xFFFFFFFF
        return bytes(ending + struct.pack("<4s4x2H2I2x", b"PK\5\6", count, count, size, start))


async def _once(content: bytes) -> AsyncIterator[bytes]:
    yield content


def _stamp(moment: datetime) -> int:
    """In the site's time zone, since the format knows none."""
    local = timezone.localtime(moment)
    day = (min(max(local.year, 1980), 2107) - 1980) << 9 | local.month << 5 | local.day
    return day << 16 | local.hour << 11 | local.minute << 5 | local.second // 2
