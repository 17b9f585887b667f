"""Text with a separator between its cells: CSV, TSV, or cells copied from a sheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from django.utils.translation import gettext as _

from teaching.rosters.files import limits
from teaching.rosters.files.headers import find_header, heading_count
from teaching.rosters.files.results import Line, Unreadable

_SEPARATORS = "\t;,|"
_DECLARATION = re.compile(r'\s*"?sep=([^\w\n"])"?[ \t;,]*(?=\n)', re.I)


def declared_separator(text: str) -> tuple[str, str | None]:
    """The text with Excel's `sep=;` line emptied, so that line numbers hold, and the separator it named."""
    match = _DECLARATION.match(text)
    return ("\n" * match[0].count("\n") + text[match.end() :], match[1]) if match else (text, None)


def best_separator(text: str, declared: str | None) -> str:
    """The one that brings out the most headings, or else cuts the most lines into the same number of cells."""

    def fit(separator: str) -> tuple[int, bool, int]:
        lines = sample(text, separator)
        at = find_header(lines)
        width = usual_width(lines)
        even = sum(len(line.cells) == width for line in lines) if width > 1 else 0
        headings = 0 if at is None else heading_count(lines[at].cells)
        return headings, bool(even) and separator == declared, even

    return max((declared or "") + _SEPARATORS, key=fit)


def sample(text: str, separator: str) -> list[Line]:
    try:
        lines = _records(text[:200_000].lstrip(), separator)
        return list(islice((line for line in lines if any(line.cells)), 100))
    except Unreadable:
        return []


def usual_width(lines: Sequence[Line]) -> int:
    widths = Counter(len(line.cells) for line in lines)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def split(text: str, separator: str) -> list[Line]:
    lines = limits.bounded(_records(text, separator))
    width = max(usual_width(lines), 2)
    for line in lines:
        swallowed = (part for cell in line.cells if "\n" in cell for part in cell.split("\n")[1:])
        if any(part.count(separator) >= width - 1 for part in swallowed):
            raise Unreadable(
                _("A quotation mark on line %(line)d is left open and hides the next lines. Close or remove it.")
                % {"line": line.number}
            )
    return lines


def separator_note(separator: str) -> str:
    names = {"\t": _("tabs"), ";": _("semicolons"), ",": _("commas")}
    return _("Columns are separated by %(separator)s.") % {"separator": names.get(separator, f"“{separator}”")}


def _records(text: str, separator: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != " ")
    number = 1
    try:
        for cells in reader:
            if cells:
                yield Line(number, cells)
            number = reader.line_num + 1
    except csv.Error:
        raise limits.cell_too_long(number) from None
