"""`tenant-portal local`, run as its user runs it: from the built wheel, outside the checkout."""

import os
import platform
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from django.core.management import CommandError, call_command

from portal.local import tools
from portal.local.application import PACKAGE_PARENT
from portal.local.postgres import fetch_postgres
from portal.local.state import HOST, free_port
from portal.local.tls import loopback_session
from tests.servers.folders import skip_if_unavailable
from tests.servers.waiting import wait_until
from tests.servers.wheel import assert_styled


class Run:
    def __init__(self, folder, output, flags, env):
        self.folder, self._output = folder, output
        command = ["tenant-portal", "local", f"--dir={folder}", f"--port={free_port()}", *flags]
        env = os.environ | env
        with output.open("w") as file:
            self.process = subprocess.Popen(command, cwd=output.parent, env=env, stdout=file, stderr=file)

    @property
    def output(self):
        return self._output.read_text()

    def ready(self):
        """Wait for the welcome, and return the env file's values."""
        wait_until(lambda: "Ctrl-C stops" in self.output or self.process.poll() is not None, timeout=300)
        assert self.process.poll() is None, self.output
        return dict(line.split("=", 1) for line in (self.folder / "env").read_text().splitlines())

    def descendants(self):
        processes, found = process_table(), {self.process.pid: ""}
        while more := {pid: args for pid, (parent, args) in processes.items() if parent in found and pid not in found}:
            found |= more
        return found

    def end(self, pid, number):
        """Signal one process of this run, see the whole run go, and return its exit status."""
        everyone = self.descendants()
        assert pid in everyone and len(everyone) > 5
        os.kill(pid, number)
        status = self.process.wait(120)
        wait_until(lambda: not everyone.keys() & process_table().keys())
        assert not (self.folder / "env").exists()
        return status


def process_table():
    listing = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,stat=,args="], capture_output=True, text=True).stdout
    rows = (line.split(None, 3) for line in listing.splitlines())
    return {int(pid): (int(parent), " ".join(args)) for pid, parent, state, *args in rows if state[0] != "Z"}


@pytest.fixture
def local(tmp_path, wheel):
    with skip_if_unavailable():
        for tool in (tools.REDIS, tools.KUBECTL, tools.KUBERNETES):
            tool.fetch()

    @contextmanager
    def start(folder, *flags, **env):
        run = Run(folder, tmp_path / f"output-{len(list(tmp_path.iterdir()))}", flags, wheel.env | env)
        try:
            yield run
        finally:
            run.process.kill()
            run.process.wait()

    return start


@pytest.fixture
def offline(tmp_path):
    """The variables of a machine that has all but Java and Keycloak in its cache, and no way out."""
    cache = tmp_path / "cache" / "tenant-portal"
    cache.mkdir(parents=True)
    with skip_if_unavailable():
        for tool in (tools.REDIS, tools.KUBECTL, tools.KUBERNETES):
            (cache / tool.fetch().name).symlink_to(tool.fetch())
    with socket.socket() as refusing:
        refusing.bind((HOST, 0))
        proxy = f"http://{HOST}:{refusing.getsockname()[1]}"
        names = {"https_proxy": proxy, "http_proxy": proxy, "no_proxy": ""}
        yield names | {name.upper(): value for name, value in names.items()} | {"XDG_CACHE_HOME": str(cache.parent)}


def in_shell(folder, script):
    command = ["/bin/sh", "-ec", f'set -a; . "$0/env"; {script}', folder]
    return subprocess.run(command, capture_output=True, text=True, check=True, env={}).stdout


def test_a_stack_runs_stops_and_comes_back_offline_with_its_data(local, server_folder, offline, tmp_path):
    folder, foreign = server_folder("local"), tmp_path / "foreign.sqlite3"
    shell = {"PORTAL_CAP_CPU": "7", "PORTAL_DATABASE_URL": f"sqlite:///{foreign}", "KUBECONFIG": str(tmp_path / "no")}
    shell |= {"PORTAL_URL": "https://portal.invalid", "DJANGO_SETTINGS_MODULE": "portal.settings.production"}
    with local(folder, "--no-keycloak", **shell) as run:
        first = run.ready()
        assert all(text in run.output for text in (first["PORTAL_URL"], "student / student", "has no node"))
        assert first["PORTAL_CAP_CPU"] == "7"
        assert not foreign.exists()
        assert_styled(loopback_session(), f"{first['PORTAL_URL']}/sign-in/")
        assert (folder / "env").stat().st_mode & 0o777 == 0o600
        in_shell(folder, '"$KUBECTL" --cache-dir="$0/cluster/cache" create namespace kept')

        with local(folder, "--no-keycloak") as rival:
            assert rival.process.wait(120) == 1
            assert f"A stack is running in {folder} already" in rival.output
        assert (folder / "env").exists()

        assert run.end(run.process.pid, signal.SIGTERM) == 0

    with local(folder, "--no-keycloak", "--postgres") as run:
        assert run.process.wait(120) == 1
        assert "has SQLite as its database" in run.output

    with local(folder, **offline) as run:
        second = run.ready()
        assert "Going on WITHOUT Keycloak" in run.output
        assert "PORTAL_KEYCLOAK_URL" not in second
        assert second["PORTAL_API_TOKEN"] == first["PORTAL_API_TOKEN"]
        assert loopback_session().get(f"{second['PORTAL_URL']}/readyz", timeout=60).ok
        assert "kept" in in_shell(folder, '"$KUBECTL" --cache-dir="$0/cluster/cache" get namespaces')

        redis = next(pid for pid, args in run.descendants().items() if "redis-server" in args)
        assert run.end(redis, signal.SIGKILL) == 1
        assert f"redis was ended by signal 9. Its log is {folder}/logs/redis.log" in run.output


def test_a_stack_runs_on_postgresql_and_an_existing_cluster_until_ctrl_c(local, server_folder, start_cluster):
    with skip_if_unavailable():
        fetch_postgres()
    folder = server_folder("local")
    flags = ("--no-keycloak", "--no-demo", "--postgres")
    with start_cluster() as cluster, local(folder, *flags, f"--kubeconfig={cluster.admin_kubeconfig}") as run:
        env = run.ready()
        assert env["PORTAL_DATABASE_URL"].startswith("postgres://")
        assert env["PORTAL_CLUSTER_URL"] == cluster.url
        assert not any("kube-apiserver" in args for args in run.descendants().values())
        assert "student" not in run.output
        assert run.end(run.process.pid, signal.SIGINT) == 0
        assert "Traceback" not in run.output


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Why the command refuses these flags, which it must do before any download."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(*flags):
        command = [sys.executable, "-m", "portal", "local", f"--dir={tmp_path / 'state'}", *flags]
        done = subprocess.run(command, cwd=PACKAGE_PARENT, capture_output=True, text=True, timeout=120)
        assert done.returncode == 1
        assert "Traceback" not in done.stderr
        assert not (tmp_path / "cache").exists()
        return done.stderr

    return run


def test_a_busy_port_is_named(refusal):
    with socket.create_server((HOST, 0)) as listener:
        port = listener.getsockname()[1]
        assert f"Port {port} on 127.0.0.1 is busy" in refusal(f"--port={port}")


def test_a_missing_kubeconfig_is_named(refusal, tmp_path):
    assert f"There is no kubeconfig at {tmp_path / 'missing'}" in refusal(f"--kubeconfig={tmp_path / 'missing'}")


def test_an_unsupported_platform_is_told_before_anything_is_made(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    with pytest.raises(CommandError, match=r"does not run on this platform \(Windows .*WSL 2"):
        call_command("local", dir=tmp_path / "state")
    assert not list(tmp_path.iterdir())
