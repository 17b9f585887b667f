"""What goes into an archive. The tests on the real node read real logs and volumes."""

import asyncio
import io
import tarfile
import zipfile
from contextlib import asynccontextmanager

from core.actor import SHELL
from core.errors import Fault
from core.kube import kinds
from core.sync.models import ManagedNamespace
from teaching.assignments.collection import archive, exports
from teaching.assignments.models import Assignment, Team
from tenants.streams import volumes
from tenants.streams.tar import TarReader


def test_a_secret_keeps_its_keys_and_no_copy_of_its_values():
    copies = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "kapp.k14s.io/original": "hunter2"}
    secret = kinds.SECRET.new("login", "team-a", annotations=copies, data={"password": "aHVudGVyMg=="}, type="Opaque")
    secret["metadata"]["managedFields"] = [{"manager": "kubectl"}]
    assert exports.manifest(kinds.SECRET, secret) == kinds.SECRET.new("login", data={"password": ""}, type="Opaque")


def collected(monkeypatch, files, cut=None):
    """A volume with these files, of which only the first `cut` bytes arrive."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for name, size in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = size
            tar.addfile(entry, io.BytesIO(b"x" * size))
    source = io.BytesIO(packed.getvalue()[:cut])

    async def read():
        return source.read(100)

    @asynccontextmanager
    async def reading(*_):
        yield TarReader(read)

    async def collect():
        data = bytearray()
        try:
            async for chunk in whole._volume(one, "work"):
                data += chunk
        except Fault:
            assert cut
        return bytes(data) + whole._zip.close()

    monkeypatch.setattr(volumes, "reading", reading)
    monkeypatch.setattr(archive, "TEAM_BYTES", 1000)
    monkeypatch.setattr(archive, "TEAM_FILES", 4)
    whole = archive.CollectionArchive(SHELL, Assignment())
    one = archive.CollectedTeam(Team(name="red", namespace=ManagedNamespace(name="team-red")), [])
    with zipfile.ZipFile(io.BytesIO(asyncio.run(collect()))) as unpacked:
        sizes = {name.removeprefix("teams/red/volumes/work/"): len(unpacked.read(name)) for name in unpacked.namelist()}
    return sizes, one.missing


def test_a_file_past_the_size_limit_is_named_and_smaller_ones_follow(monkeypatch):
    sizes, missing = collected(monkeypatch, {"a": 600, "data": 500, "../../b": 400})
    assert sizes == {"a": 600, ".%2E/.%2E/b": 400}
    assert missing == ["volumes/work/data: It would take this team past the size limit."]


def test_too_many_files_end_the_volume(monkeypatch):
    sizes, [note] = collected(monkeypatch, dict.fromkeys("abcdef", 1))
    assert list(sizes) == list("abcd") and note.startswith("volumes/work/e: Past the limit")


def test_a_volume_that_breaks_off_leaves_the_archive_readable(monkeypatch):
    sizes, missing = collected(monkeypatch, {"a": 10, "b": 800}, cut=3 * 512 + 300)
    assert sizes == {"a": 10, "b": 300} and missing == ["volumes/work/b: Reading broke off, so this file is cut short."]
