from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from portal.local import tools
from portal.local.errors import Unavailable
from portal.local.tools import cached


def test_an_interrupted_download_is_started_afresh(tmp_path):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached(tmp_path / "tool", interrupted)
    folder = cached(tmp_path / "tool", lambda folder: (folder / "whole").touch())
    assert (folder / "whole").exists()
    assert not (folder / "half").exists()


def test_stacks_that_start_together_download_once(tmp_path):
    downloads, together = [], Barrier(8)

    def download(folder):
        downloads.append(folder)
        (folder / "program").write_bytes(bytes(5_000_000))

    def fetch(_):
        together.wait()
        return (cached(tmp_path / "tool", download) / "program").stat().st_size

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(fetch, range(8))) == {5_000_000}
    assert len(downloads) == 1


def test_a_cache_that_cannot_be_written_names_the_way_out(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Unavailable, match="XDG_CACHE_HOME"):
        cached(tmp_path / "file" / "tool", print)


@pytest.mark.server
def test_a_failed_build_says_why_and_leaves_no_finished_tool(tmp_path, monkeypatch):
    monkeypatch.setenv("GOPROXY", "off")
    with pytest.raises(Unavailable, match=r"(?s)Could not build the node programs.*GOPROXY=off"):
        tools.NODE.fetch(tmp_path)
    assert [path.name for path in tmp_path.glob("*/*")] == ["build.log"]
