"""Workbooks: XLSX, XLS and ODS. A few kilobytes of one can ask for gigabytes, so a limited child process reads it."""

import io
import json
import logging
import signal
import subprocess
import threading
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from core import child_process
from teaching.rosters.files import formats, limits
from teaching.rosters.files.cells import like_email
from teaching.rosters.files.headers import find_header
from teaching.rosters.files.results import Line, Unreadable

logger = logging.getLogger(__name__)

CPU_SECONDS = 2
WAIT_SECONDS = 20  # on the clock, for a machine too busy to grant those
MEMORY_BYTES = 125 * limits.MEGABYTE
MAX_CELLS = 1_000_000  # counting each row up to its last value
_LIMITS = {
    "parts": 2_000,
    "unpacked": limits.MAX_UNPACKED_BYTES,
    "rows": limits.MAX_ROWS + limits.SPARE_LINES,
    "last_row": 1_048_576,
    "cells": MAX_CELLS,
    "characters": limits.MAX_BYTES,
}
_TURN = threading.Lock()  # A child for each of a web process's threads would not fit in its pod.


def read_workbook(data: bytes) -> tuple[list[Line], list[str]]:
    """The lines of the sheet that holds the roster, and notes on what was chosen."""
    answers, titles = _answers(_run(data)), []
    notes: list[str] = []
    for kind, value in answers:
        if kind == "parts":
            formats.refuse_foreign_zip(set(value))
        elif kind == "remarks":
            notes += map(_remark, value)
        else:
            titles = value
            break
    title, lines = _choose(titles, answers)
    if data.startswith(formats.OLE) and any(cell.isdigit() for line in lines for cell in line.cells):
        notes.append(_("Zeros that an XLS file only displays before a number are lost. If IDs have some, use XLSX."))
    if others := [other for other in titles if other != title]:
        notes.append(
            _("Only the sheet “%(sheet)s” was read, not %(others)s. To import another, save it as a file of its own.")
            % {"sheet": title, "others": ", ".join(f"“{other}”" for other in others)}
        )
    return lines, notes


def _run(data: bytes) -> subprocess.CompletedProcess[bytes]:
    if not _TURN.acquire(timeout=WAIT_SECONDS):
        raise _refusal("busy")
    try:
        return child_process.run(
            Path(__file__).with_name("workbook_child.py"),
            json.dumps(_LIMITS).encode() + b"\n" + data,
            library="python_calamine",
            cpu_seconds=CPU_SECONDS,
            memory_bytes=MEMORY_BYTES,
            wait_seconds=WAIT_SECONDS,
        )
    except (subprocess.TimeoutExpired, OSError) as error:
        logger.warning("A workbook could not be read: %s", error)
        raise _refusal("busy") from error
    finally:
        _TURN.release()


def _answers(child: subprocess.CompletedProcess[bytes]) -> Iterator[tuple[str, Any]]:
    """What the child said. Asking for more than that raises the reason why it stopped."""
    for line in io.BytesIO(child.stdout):
        if line.endswith(b"\n"):
            kind, value = json.loads(line)
            if kind == "refused":
                raise _refusal(value)
            yield kind, value
    logger.info("A workbook's process ended with %d: %s", child.returncode, child.stderr[-300:])
    # Calamine aborts when memory is denied. A damaged file surfaces as nearly any exception.
    limited = -child.returncode in (signal.SIGXCPU, signal.SIGABRT, signal.SIGKILL)
    raise _refusal("size" if limited or b"MemoryError" in child.stderr else "damaged")


def _choose(titles: list[str], answers: Iterator[tuple[str, Any]]) -> tuple[str, list[Line]]:
    """The first sheet with headings or addresses, or else the first with anything."""
    fallback: tuple[str, list[Line]] = ("", [])
    for title in titles:
        lines = limits.bounded(Line(*row) for _kind, row in takewhile(lambda answer: answer[0] == "row", answers))
        headed = find_header(lines) not in (None, len(lines) - 1)
        if headed or sum(any(map(like_email, line.cells)) for line in lines[:60]) > 1:
            return title, lines
        if not fallback[1]:
            fallback = title, lines
    return fallback


def _remark(name: str) -> str:
    return {
        "hidden rows": _("The workbook has hidden or filtered rows. They are read like the others."),
        "uncalculated": _(
            "Some formulas have no saved result and count as empty. Open the workbook and save it again."
        ),
    }[name]


def _refusal(reason: str) -> Unreadable:
    if known := {"rows": limits.too_many_rows, "password": formats.locked, "document": formats.document}.get(reason):
        return known()
    unpacked = _("The workbook is too large once unpacked (the limit is %(limit)d MB). Save the roster's sheet as CSV.")
    messages = {
        "unpacked": unpacked % {"limit": limits.MAX_UNPACKED_BYTES // limits.MEGABYTE},
        "size": _(
            "The workbook is too large to read: it has too many cells or styles, or a cell far away from the others. "
            "Copy the columns that name people into a new workbook, and upload that."
        ),
        "damaged": _("This workbook is damaged or incomplete. Download or save it again, as XLSX or CSV."),
        "unopened": _(
            "This workbook cannot be opened: it is damaged, has a password, or has a cell far away from the others. "
            "Copy the columns that name people into a new workbook, and upload that."
        ),
        "busy": _("The portal is too busy to read a workbook just now. Try again in a minute, or upload it as CSV."),
    }
    return Unreadable(messages[reason])
