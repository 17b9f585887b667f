"""How large a roster may be. Each bound is checked while reading, so that work stops at the first excess."""

from collections.abc import Iterable

from django.utils.formats import number_format
from django.utils.translation import gettext as _

from teaching.rosters.files.results import Line, Unreadable

MEGABYTE = 1024 * 1024
MAX_BYTES = 10 * MEGABYTE
MAX_UNPACKED_BYTES = 50 * MEGABYTE
MAX_ROWS = 20_000
MAX_COLUMNS = 1_000
MAX_CELL_LENGTH = 10_000
MAX_VALUE_LENGTH = 255
#: Room for titles, headings and footers on top of MAX_ROWS people.
SPARE_LINES = 1_000
#: Lines of a text or entries of a list, empty ones included.
MAX_PIECES = 5 * MAX_ROWS
#: A sheet's only column is split like a text, after the limit on a workbook's cells was checked.
MAX_COLUMN_CHARACTERS = 2_000_000


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(
            _("The file is larger than %(limit)d MB. Remove the columns you do not need, or split it.")
            % {"limit": MAX_BYTES // MEGABYTE}
        )


def too_many_rows() -> Unreadable:
    return Unreadable(
        _("The roster has more than %(limit)s rows. Split it and import the parts.")
        % {"limit": number_format(MAX_ROWS, force_grouping=True)}
    )


def cell_too_long(line: int) -> Unreadable:
    return Unreadable(
        _("Line %(line)d has a cell of more than %(limit)s characters. Shorten it, or close its quotation mark.")
        % {"line": line, "limit": number_format(MAX_CELL_LENGTH, force_grouping=True)}
    )


def bounded_text(text: str) -> str:
    """Without the empty rows that a spreadsheet can leave at the end, which may be a million."""
    content = len(text.rstrip(",;\t \n"))
    end = text.find("\n", content)
    text = text[: end if end >= 0 else None] if content else ""
    if text.count("\n") > MAX_PIECES:
        raise too_many_rows()
    return text


def bounded(lines: Iterable[Line]) -> list[Line]:
    """The lines that are not empty."""
    kept: list[Line] = []
    for line in lines:
        if not line.problem and not "".join(line.cells).strip():
            continue
        if any(line.cells[MAX_COLUMNS:]):
            raise Unreadable(
                _("Line %(line)d has more than %(limit)s columns. Remove the columns you do not need.")
                % {"line": line.number, "limit": number_format(MAX_COLUMNS, force_grouping=True)}
            )
        del line.cells[MAX_COLUMNS:]
        if max(map(len, line.cells), default=0) > MAX_CELL_LENGTH:
            raise cell_too_long(line.number)
        kept.append(line)
        if len(kept) > MAX_ROWS + SPARE_LINES:
            raise too_many_rows()
    return kept
