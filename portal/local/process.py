"""Child processes that log to a file and never outlive us."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from portal.local.errors import StackError

# Reads a pipe that only we write to. It closes however we end, and the guard then takes the child's whole group
# with it. The kernel's parent-death signal would miss grandchildren, and fires when the starting thread ends.
GUARD = 'read _; kill -s KILL -- "-$0"'

# Servers take options from the environment (ETCD_*, KC_*, PG*), so they inherit only these.
INHERITED = ("PATH", "HOME", "TMPDIR", "TZ")


@dataclass
class Process:
    name: str
    command: Sequence[str | Path]
    folder: Path
    log: Path
    is_ready: Callable[[], bool] = lambda: True
    env: Mapping[str, str] = field(default_factory=dict)
    stop_signal: signal.Signals = signal.SIGTERM
    stop_seconds: float = 15
    popen_options: Mapping[str, Any] = field(default_factory=dict)
    _child: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _guard: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _log_start: int = field(default=0, init=False)

    @property
    def pid(self) -> int:
        if self._child is None:
            raise StackError(f"{self.name} is not running.")
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def start(self) -> None:
        self.launch()
        self.wait_ready()

    def launch(self) -> None:
        """Start without waiting, unless it runs already."""
        if self.running:
            return
        self.kill()
        with self.log.open("ab") as output:
            self._log_start = output.tell()
            try:
                self._child = subprocess.Popen(
                    self.command,
                    cwd=self.folder,
                    env={name: os.environ[name] for name in INHERITED if name in os.environ} | dict(self.env),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                    **self.popen_options,
                )
            except OSError as error:
                raise StackError(f"{self.name} could not be started: {error}") from error
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", GUARD, str(self.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def wait_ready(self, timeout: float = 300) -> None:
        deadline = time.monotonic() + timeout
        while True:
            self.check()
            with suppress(OSError):  # not listening yet
                if self.is_ready():
                    return
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready after {timeout:.0f} s")
            time.sleep(0.1)

    def check(self) -> None:
        """Raise if it has ended without being asked to."""
        if self._child and (status := self._child.poll()) is not None:
            raise self.failure(f"was ended by signal {-status}" if status < 0 else f"stopped with status {status}")

    def run(self) -> None:
        """For a command that ends by itself: wait for that, and raise if it failed."""
        try:
            self.launch()
            if self._child and self._child.wait():
                self.check()
        finally:
            self.kill()

    def failure(self, what: str) -> StackError:
        tail = "".join(f"\n  {line}" for line in self.output().splitlines()[-20:])
        return StackError(f"{self.name} {what}. Its log is {self.log}{tail}")

    def output(self) -> str:
        """The last part of what it has logged since it was started."""
        with self.log.open("rb") as log:
            log.seek(max(self._log_start, self.log.stat().st_size - 100_000))
            return log.read().decode(errors="replace")

    def ask_to_stop(self) -> None:
        if self._child and self.running:
            self.thaw()
            self._child.send_signal(self.stop_signal)

    def wait_stopped(self) -> None:
        if self._child:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(self.stop_seconds)
        self.kill()

    def stop(self) -> None:
        self.ask_to_stop()
        self.wait_stopped()

    def restart(self) -> None:
        self.stop()
        self.start()

    def kill(self) -> None:
        """SIGKILL it together with its own children."""
        self._signal_group(signal.SIGKILL)
        for process in filter(None, (self._guard, self._child)):
            process.kill()
            process.communicate()
        self._child = self._guard = None

    def freeze(self) -> None:
        self._signal_group(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal_group(signal.SIGCONT)

    def _signal_group(self, number: signal.Signals) -> None:
        if self._child:
            with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for a group of zombies
                os.killpg(self._child.pid, number)


class LocalServer:
    """Something made of named processes. They stop in the reverse of the order in which they were added."""

    def __init__(self) -> None:
        self.processes: dict[str, Process] = {}

    def add(self, process: Process) -> Process:
        return self.processes.setdefault(process.name, process)

    def stop(self) -> None:
        for process in reversed(self.processes.values()):
            process.stop()
