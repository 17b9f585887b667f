"""Running a script in a child process, and saying in plain words why it failed."""

import json
import logging
import re
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from addons.classifiers.lua.child import MAX_PROCESS_BYTES
from core import child_process
from core.text import printable

logger = logging.getLogger(__name__)

CALL_SECONDS = 1.0  # of CPU, for one call of `evaluate`
TOTAL_SECONDS = 10  # of CPU, for one script over all its objects
WAIT_SECONDS = 20  # on the clock, for a machine too busy to grant those; less than a lease
MEMORY_MIB = 64  # on top of the objects that the script is given
MAX_MESSAGE = 300


class ScriptError(Exception):
    """`index` says at which subject the script failed."""

    def __init__(self, message: str, index: int = 0) -> None:
        super().__init__(message)
        self.index = index


@dataclass(frozen=True)
class Answer:
    matching: bool
    message: str


def check(script: str) -> None:
    """Raise unless the script compiles and defines `evaluate`."""
    run(script, None, [{}])


def run(script: str, name: str | None, subjects: Sequence[Any]) -> list[Answer]:
    """Call `evaluate` once for each subject, which is its argument and also the global `name`."""
    if not subjects:
        return []
    limits = {"seconds": CALL_SECONDS, "bytes": MEMORY_MIB * 2**20}
    lines = (json.dumps(part, ensure_ascii=False) for part in ({"script": script, "name": name, **limits}, *subjects))
    child = _start("\n".join(lines).encode(errors="replace"))
    answers: list[Answer] = []
    for problem, matching, message in (json.loads(line.decode(errors="replace")) for line in child.stdout.splitlines()):
        if problem is not False:
            raise ScriptError(_explain(problem), len(answers))
        answers.append(Answer(matching, printable(message, MAX_MESSAGE)))
    if len(answers) < len(subjects):
        raise ScriptError(_cause_of_death(child), len(answers))
    return answers


def _start(job: bytes) -> subprocess.CompletedProcess[bytes]:
    try:
        return child_process.run(
            Path(__file__).with_name("child.py"),
            job,
            library="lupa",
            cpu_seconds=TOTAL_SECONDS,
            memory_bytes=MAX_PROCESS_BYTES,
            wait_seconds=WAIT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ScriptError(_("The script was stopped after %d seconds without an answer.") % WAIT_SECONDS) from None
    except OSError as error:
        raise ScriptError(_("The process for the script could not start: %s.") % error.strerror) from error


def _explain(problem: str) -> str:
    if problem == "not enough memory":
        return _("The script was stopped because it used more than %d MiB of memory.") % MEMORY_MIB
    text = re.sub(r"^script:(\d+):", r"Line \1:", printable(problem, MAX_MESSAGE))
    return f"{text.rstrip('.')}." if text.rstrip(".") else _("The script raised an error.")


def _cause_of_death(child: subprocess.CompletedProcess[bytes]) -> str:
    if child.returncode == -signal.SIGPROF:
        return _("The script was stopped after %g s of CPU time. Does it loop for ever?") % CALL_SECONDS
    if child.returncode == -signal.SIGXCPU:
        return _("The script was stopped after %d s of CPU time over all objects. Select fewer.") % TOTAL_SECONDS
    logger.warning("A script's process ended with %d: %s", child.returncode, child.stderr[-500:])
    return _("The script's process ended with status %d, perhaps for lack of memory.") % child.returncode
