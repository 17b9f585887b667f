"""Processor time and memory of the servers, from /proc."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from portal.local.process import Process


def _members(processes: Mapping[str, Process]) -> Iterator[tuple[str, Path, list[str]]]:
    """Each server with all that it has started: its name, the folder in /proc, and `stat` after the command."""
    stats = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            stats[int(folder.name)] = (folder / "stat").read_text().rpartition(")")[2].split()
    names = {process.pid: name for name, process in processes.items() if process.running}
    for pid, stat in stats.items():
        if name := names.get(pid) or names.get(int(stat[1])):
            yield name, Path(f"/proc/{pid}"), stat


def processor_seconds(processes: Mapping[str, Process]) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float, client=time.process_time())
    for name, _, stat in _members(processes):
        seconds[name] += sum(map(int, stat[11:15])) / os.sysconf("SC_CLK_TCK")
    return seconds


def peak_megabytes(processes: Mapping[str, Process]) -> dict[str, float]:
    """The highest resident size that any one process of each server has had."""
    peaks: dict[str, float] = defaultdict(float)
    for name, folder, _ in _members(processes):
        with suppress(OSError):
            if found := re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text()):
                peaks[name] = max(peaks[name], int(found[1]) * 1024 / 1e6)
    return peaks


def higher(earlier: Mapping[str, float], peaks: Mapping[str, float]) -> dict[str, float]:
    return {name: max(peak, earlier.get(name, 0)) for name, peak in peaks.items()}


@dataclass
class Cost:
    seconds: float = 0
    processor: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        shares = sorted(self.processor.items(), key=lambda share: -share[1])
        profile = ", ".join(f"{name} {used:.1f}" for name, used in shares if used >= 0.05)
        return f"{self.seconds:.2f} s; processor seconds: {profile}"


@contextmanager
def timed(processes: Mapping[str, Process]) -> Iterator[Cost]:
    cost, before = Cost(), processor_seconds(processes)
    started = time.monotonic()
    yield cost
    cost.seconds = time.monotonic() - started
    cost.processor = {name: used - before[name] for name, used in processor_seconds(processes).items()}
