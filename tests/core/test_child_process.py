import signal
import subprocess

import pytest

from core import child_process


@pytest.fixture
def run(tmp_path):
    def run(body, wait_seconds=120):
        module = tmp_path / "child.py"
        module.write_text(f"import os, signal, socket, time\ndef main():\n    {body}\n")
        limits = {"cpu_seconds": 1, "memory_bytes": 100 * 2**20, "wait_seconds": wait_seconds}
        return child_process.run(module, b"", library="yaml", **limits)

    return run


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("open(__file__)", b"Too many open files"),
        ("socket.socket()", b"Too many open files"),
        ("bytearray(200 * 2**20)", b"MemoryError"),
        ("os.environ['PATH']", b"KeyError"),
    ],
)
def test_a_child_gets_no_file_socket_or_environment_and_little_memory(run, body, error):
    assert error in run(body).stderr


def test_only_time_on_the_processor_counts_against_a_child(run):
    assert run("while True: pass").returncode == -signal.SIGXCPU
    assert run("time.sleep(1.5); print('done')").stdout == b"done\n"


def test_a_child_that_gets_no_processor_is_given_up(run):
    with pytest.raises(subprocess.TimeoutExpired):
        run("signal.pause()", wait_seconds=0.2)
