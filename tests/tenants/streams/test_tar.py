import asyncio
import io
import os
import random
import subprocess
import tarfile
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from core.errors import Fault
from tenants.streams import tar
from tenants.streams.tar import TarReader, safe_path

LONG = "/".join(["a-folder-with-a-long-name"] * 8)


def unpacked(data, seed=0, skip=()):
    source, sizes = io.BytesIO(data), random.Random(seed)

    async def read():
        return source.read(sizes.choice((1, 511, 512, 513, 40_000)))

    async def unpack():
        return {
            file.path: b"".join([chunk async for chunk in file.chunks])
            async for file in reader.files()
            if file.path not in skip
        }

    reader = TarReader(read)
    return asyncio.run(unpack()), reader.left_out


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    """As this machine's `tar` packs it."""
    folder = tmp_path_factory.mktemp("volume")
    (folder / LONG).mkdir(parents=True)
    (folder / LONG / "deep.txt").write_text("deep")
    (folder / "block").write_bytes(b"\0" * 1024)
    (folder / "empty").touch()
    (folder / "out").symlink_to(f"/{LONG}")
    os.mkfifo(folder / "pipe")
    return subprocess.run(["tar", "-cf", "-", "-C", folder, "."], capture_output=True, check=True).stdout


@pytest.mark.parametrize("seed", range(5))
def test_files_come_whole_however_the_bytes_arrive_and_the_rest_is_named(volume, seed):
    files, left_out = unpacked(volume, seed)
    assert files == {f"{LONG}/deep.txt": b"deep", "block": b"\0" * 1024, "empty": b""}
    assert sorted(left_out) == [f"out is a link to /{LONG}", "pipe is not an ordinary file"]


def test_a_file_may_be_skipped(volume):
    assert unpacked(volume, skip=["block"])[0].keys() == {f"{LONG}/deep.txt", "empty"}


def test_an_archive_that_breaks_off_is_never_taken_for_whole(volume):
    for data in (*(volume[:cut] for cut in range(0, len(volume.rstrip(b"\0")), 256)), b"x" * 1024):
        with pytest.raises(Fault, match="broke off"):
            unpacked(data)


def test_the_list_of_what_is_left_out_is_bounded(monkeypatch):
    monkeypatch.setattr(tar, "LISTED", 2)
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name in "abcde":
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.LNKTYPE, "./z"
            archive.addfile(entry)
    assert unpacked(buffer.getvalue())[1] == ["a is the same file as z", "b is the same file as z", "There are more."]


def test_no_name_leads_out_of_its_folder_on_any_system():
    chance, pieces = random.Random(0), ["..", ".", "/", "\\", " ", "C:", "a", "\n", "\udcff", "\u202e"]
    for _ in range(3000):
        path = safe_path("".join(chance.choices(pieces, k=chance.randint(1, 8))))
        assert path.isprintable()
        for read in (PurePosixPath(path), PureWindowsPath(path)):
            assert not read.anchor and all(part.strip(". ") for part in read.parts)
    assert safe_path("./.config/Übung 1 (neu).ipynb") == ".config/Übung 1 (neu).ipynb"
