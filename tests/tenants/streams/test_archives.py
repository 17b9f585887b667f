import asyncio
import io
import random
import zipfile
from datetime import UTC, datetime

import pytest

from core.errors import Refused
from tenants.streams import archives
from tenants.streams.archives import ZipStream

FILES = {"empty": b"", "ノート/é.txt": b"text\n" * 1000, "noise.bin": random.Random(1).randbytes(300_000)}


async def in_pieces(content):
    for start in range(0, len(content), 7001):
        yield content[start : start + 7001]


def packed(files, **options):
    async def pack():
        archive = ZipStream()
        parts = [part for path in files async for part in archive.add(path, in_pieces(files[path]), **options)]
        return b"".join([*parts, archive.close()])

    return zipfile.ZipFile(io.BytesIO(asyncio.run(pack())))


@pytest.mark.parametrize("large", [archives._LARGE, 1000], ids=["plain", "zip64"])
def test_what_goes_in_comes_out(monkeypatch, large):
    monkeypatch.setattr(archives, "_LARGE", large)
    archive = packed(FILES, modified=datetime(2030, 2, 3, 4, 5, 6, tzinfo=UTC), executable=True)
    assert {name: archive.read(name) for name in archive.namelist()} == FILES
    assert {(one.date_time, one.external_attr >> 16) for one in archive.infolist()} == {
        ((2030, 2, 3, 4, 5, 6), 0o100755)
    }


def test_an_archive_may_be_empty_or_hold_a_file_from_before_the_format():
    assert packed({}).namelist() == []
    assert packed({"old": b""}, modified=datetime(1970, 1, 1, tzinfo=UTC)).getinfo("old").date_time[0] == 1980


def test_the_list_of_files_is_bounded(monkeypatch):
    monkeypatch.setattr(archives, "DIRECTORY_BYTES", 100)
    monkeypatch.setattr(archives, "_SPARE_BYTES", 100)
    with pytest.raises(Refused, match="too many files"):
        packed(dict.fromkeys("abcdefgh", b""))
