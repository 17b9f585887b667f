"""Excel workbooks. Cells are read as the teacher sees them, and the unpacked size is checked before any parsing."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import openpyxl
from django.utils.translation import gettext as _

from teaching.rosters.files import formats, limits
from teaching.rosters.files.cells import like_email
from teaching.rosters.files.headers import find_header
from teaching.rosters.files.results import Line, Unreadable

_LAST_ROW = 1_048_576
_MAX_CELLS = 5_000_000
_MAX_PARTS = 2_000
_PADDING = re.compile(r'(?:"([^"]*)"|\\(.))?(0+)')
_HIDDEN_ROW = re.compile(rb'<row [^<>]{0,300}hidden="(?:1|true)"')
_VALUE = re.compile(rb"<[vt](?: [^<>]{0,100})?>[^<\s]")
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def read_workbook(data: bytes) -> tuple[list[Line], list[str]]:
    """The lines of the sheet that holds the roster, and notes on what was chosen."""
    try:
        notes = _inspect(data)
        with closing(
            openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        ) as book:
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets.sort(key=lambda sheet: sheet is not book.active)
            title, lines = _choose(sheets)
    except Unreadable:
        raise
    except Exception as error:  # A damaged file surfaces as nearly any exception of zipfile, XML or openpyxl.
        raise Unreadable(
            _("This workbook is damaged or incomplete. Download or save it again, as XLSX or CSV.")
        ) from error
    if others := [sheet.title for sheet in sheets if sheet.title != title]:
        notes.append(
            _("Only the sheet “%(sheet)s” was read, not %(others)s. To import another, save the file with it in front.")
            % {"sheet": title, "others": ", ".join(f"“{other}”" for other in others)}
        )
    return lines, notes


def _inspect(data: bytes) -> list[str]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        formats.refuse_foreign_zip(set(archive.namelist()))
        if len(parts) > _MAX_PARTS or sum(part.file_size for part in parts) > limits.MAX_UNPACKED_BYTES:
            raise _too_large()
        sheets = []
        for part in parts:
            # Asking for one byte more than declared fails on a part that lies about its size, without unpacking it.
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile(part.filename)
            with archive.open(part) as stream:
                content = stream.read(part.file_size + 1)
            if part.filename.startswith("xl/worksheets/"):
                sheets.append(content)
    # Parsing takes seconds. With several sheets it is needed to tell which is the roster; with one it is not.
    filled = [count for count in map(_filled_rows, sheets) if count]
    if filled and min(filled) > limits.MAX_ROWS + limits.SPARE_LINES:
        raise limits.too_many_rows()
    notes = []
    if any(map(_HIDDEN_ROW.search, sheets)):
        notes.append(_("The workbook has hidden or filtered rows. They are read like the others."))
    if any(map(_UNCALCULATED.search, sheets)):
        notes.append(_("Some formulas have no saved result and count as empty. Open the workbook and save it again."))
    return notes


def _filled_rows(sheet: bytes) -> int:
    return sum(bool(_VALUE.search(row)) for row in sheet.split(b"</row>", limits.MAX_PIECES))


def _too_large() -> Unreadable:
    return Unreadable(
        _("The workbook is too large once unpacked (the limit is %(limit)d MB). Save the roster's sheet as CSV.")
        % {"limit": limits.MAX_UNPACKED_BYTES // limits.MEGABYTE}
    )


def _choose(sheets: list[Any]) -> tuple[str, list[Line]]:
    """The first sheet with headings or addresses, or else the first with anything."""
    fallback: tuple[str, list[Line]] = ("", [])
    budget = [_MAX_CELLS]
    for sheet in sheets:
        lines = limits.bounded(_lines(sheet, budget))
        headed = find_header(lines) not in (None, len(lines) - 1)
        if headed or sum(any(map(like_email, line.cells)) for line in lines[:60]) > 1:
            return sheet.title, lines
        if not fallback[1]:
            fallback = sheet.title, lines
    return fallback


def _lines(sheet: Any, budget: list[int]) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs declare a wrong size, which would cut the roster short.
    for number, row in enumerate(sheet.iter_rows(), 1):
        budget[0] -= len(row) + 1
        if budget[0] < 0 or number > _LAST_ROW:
            raise _too_large()
        if row:
            yield Line(number, [_shown(cell) for cell in row])


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.date):
        return value.strftime("%Y-%m-%d")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) >= 1e15:  # Excel keeps 15 digits; the rest of such an ID is lost.
        return f"{value:.5E}"
    if value != int(value):
        return str(value)
    if padding := _PADDING.fullmatch(cell.number_format.partition(";")[0]):
        return (padding[1] or padding[2] or "") + str(int(value)).zfill(len(padding[3]))
    return str(int(value))
