import os
import platform

import pytest
from django.core.management import CommandError, call_command

from portal.local.node import programs


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Why `local --node` refuses, which it must do before it makes or downloads anything."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "run" / "cache"))
    monkeypatch.setattr(os, "geteuid", lambda: 0)

    def run(**flags):
        with pytest.raises(CommandError) as refused:
            call_command("local", node=True, dir=tmp_path / "run" / "state", **flags)
        assert not (tmp_path / "run").exists()
        return str(refused.value)

    return run


def test_a_node_needs_root(refusal, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert "--node needs root" in refusal()


def test_a_node_needs_linux(refusal, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    assert "--node needs Linux" in refusal()


def test_a_node_never_joins_an_existing_cluster(refusal, tmp_path):
    (tmp_path / "kubeconfig").touch()
    assert "does not go with --kubeconfig" in refusal(kubeconfig=tmp_path / "kubeconfig")


def test_every_missing_program_is_named_with_its_package(refusal, tmp_path, monkeypatch):
    for name in programs.PACKAGES.keys() - {"containerd", "ctr", "dropbear"}:
        (tmp_path / name).touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(programs, "SYSTEM_FOLDERS", ())
    assert refusal().endswith(
        "not installed: containerd, ctr, dropbear. On Debian: apt-get install --no-install-recommends "
        "containerd dropbear-bin"
    )
