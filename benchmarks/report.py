"""The table of results."""

import math
import os
import platform
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path


def p95(samples: Sequence[float]) -> float:
    return sorted(samples)[math.ceil(len(samples) * 0.95) - 1]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows))


@dataclass
class Report:
    runs: int
    large: int
    rows: list[str] = field(default_factory=list)
    crs: int = 300
    teams: int = 300
    sign_ins: int = 400
    against: str = "ba03e97"  # a git revision
    tenants: int = 20_000
    minutes: float = math.inf
    self_access: bool = False
    notes: list[str] = field(default_factory=list)
    class_size: int = 400

    def note(self, text: str) -> None:
        """Figures that have no target."""
        self.notes.append(f"\n{text}")
        say(self.notes[-1])

    def add(self, what: str, value: float, limit: float, unit: str, detail: str = "") -> None:
        figure = f"{value:.2f}" if isinstance(value, float) and value < 20 else f"{value:.0f}"
        verdict = "met" if value <= limit else "**missed**"
        self.rows.append(f"| {what} | {figure} {unit} | {limit:g} | {verdict} | {detail} |")
        say(self.rows[-1])

    def __str__(self) -> str:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        machine = f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else 'unknown'})"
        head = ["| What | Measured | At most | | Detail |", "|---|---|---|---|---|"]
        title = f"{machine}, Python {platform.python_version()}, medians of {self.runs} runs"
        return "\n".join(["", title, "", *head, *self.rows, *self.notes])
