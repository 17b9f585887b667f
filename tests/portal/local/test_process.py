import subprocess
import sys
from pathlib import Path

import pytest

from portal.local.errors import StackError
from portal.local.process import Process
from tests.servers.waiting import wait_until

WITH_A_CHILD = "sleep 600 & echo $!; wait"


def status(pid):
    """The first letter of what `ps` says, and "" for a process that is gone."""
    answer = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return answer.strip()[:1].replace("Z", "")


@pytest.fixture
def shell(tmp_path):
    made = []

    def make(script, **options):
        made.append(Process("sample", ["/bin/sh", "-c", script], tmp_path, tmp_path / "sample.log", **options))
        return made[-1]

    yield make
    for process in made:
        process.kill()


def test_a_process_that_dies_while_starting_is_named_with_its_log(shell):
    process = shell("echo out of luck; exit 3", is_ready=lambda: False)
    with pytest.raises(StackError, match=r"sample stopped with status 3\. Its log is .*sample\.log\n  out of luck"):
        process.start()


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_ending_a_frozen_process_takes_its_children_too_and_is_no_failure(shell, ending):
    process = shell(WITH_A_CHILD)
    process.start()
    child = int(wait_until(process.output))
    process.freeze()
    wait_until(lambda: status(child) == "T")
    getattr(process, ending)()
    wait_until(lambda: not status(child))
    process.check()


def test_a_process_that_ignores_the_request_to_stop_is_killed(shell):
    process = shell("trap '' TERM; echo deaf; sleep 600", stop_seconds=0.1)
    process.start()
    wait_until(process.output)
    pid = process.pid
    process.stop()
    assert not status(pid)


def test_servers_do_not_see_the_users_variables(shell, monkeypatch):
    monkeypatch.setenv("KC_DB_URL", "production")
    process = shell("env")
    process.run()
    assert "PATH=" in process.output()
    assert "production" not in process.output()


def test_grandchildren_end_when_the_parent_is_killed(tmp_path):
    log = tmp_path / "sample.log"
    script = (
        "import pathlib; from portal.local.process import Process; log = pathlib.Path(input());"
        f"process = Process('sample', ['/bin/sh', '-c', {WITH_A_CHILD!r}], log.parent, log);"
        "process.start(); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[3], **pipes) as parent:
        print(log, file=parent.stdin, flush=True)
        parent.stdout.readline()
        grandchild = int(wait_until(log.read_text))
        assert status(grandchild)
        parent.kill()
    wait_until(lambda: not status(grandchild))
