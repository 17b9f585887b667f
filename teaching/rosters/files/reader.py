"""The steps of reading a roster, in order: bytes, lines, table, columns, rows."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from django.utils.translation import gettext as _

from teaching.rosters.files import delimited, formats, limits, lists, tables
from teaching.rosters.files.columns import check_columns, find_columns
from teaching.rosters.files.decoding import decode
from teaching.rosters.files.export import unguard
from teaching.rosters.files.headers import find_header, is_export, meaning
from teaching.rosters.files.people import People
from teaching.rosters.files.results import Line, Roster, Row, Table, Unreadable
from teaching.rosters.files.workbooks import read_workbook

_GARBLED = re.compile("[\ufffd?]|[ÃÅÄ][\x80-\xbf‚„…‰‹“”–—˜™›Ÿ]|√[^\x00-\x7f]")


def read(
    data: bytes | str | Table,
    *,
    columns: Mapping[str, int] | None = None,
    matricola_prefix: str = "s",
    encoding: str | None = None,
) -> Roster:
    """Read an uploaded file, pasted text, or the table kept from an earlier reading.

    `columns` maps some of `FIELDS` to positions from 0, and replaces detection. `matricola_prefix` goes before a
    six-digit MATRICOLA in CrownLabs' layout. `encoding` replaces the guess for a text file.
    Raises `Unreadable`, or `Ambiguous` if the columns cannot be told or those given cannot be used.
    """
    table = data if isinstance(data, Table) else _load(data, encoding)
    if not any(line.cells or line.problem for line in table.lines):
        raise Unreadable(_("There is nobody in this roster. It is empty, or has only headings."))
    if sum(not line.skipped for line in table.lines) > limits.MAX_ROWS:
        raise limits.too_many_rows()
    if not any(line.cells for line in table.lines):
        broken = next(line for line in table.lines if line.problem)
        raise Unreadable(_("Line %(line)d: %(problem)s") % {"line": broken.number, "problem": broken.problem})
    used, guesses = find_columns(table) if columns is None else (check_columns(table, columns), [])
    people = People(table, used, matricola_prefix)
    rows = [people.read(line) for line in table.lines]
    if all(row.skipped and not row.left for row in rows):
        raise Unreadable(_("There is nobody in this roster. It is empty, or has only headings."))
    filled = {choice.position for choice in table.choices}
    ignored = [
        table.label(position)
        for position, header in enumerate(table.headers)
        if (header or position in filled)
        and position not in (*used.values(), people.role_at)
        and (meaning(header) != "status" or position in filled)  # A status that was read has been blanked.
    ]
    if table.headers == lists.HEADERS:
        ignored = []
    return Roster(rows, used, ignored, [*table.notes, *guesses, *people.notes(rows), *_warnings(rows)], table)


def _load(data: bytes | str, encoding: str | None) -> Table:
    limits.check_size(len(data))
    if isinstance(data, str):
        data, encoding = data.encode("utf-8", "replace"), None
        limits.check_size(len(data))
    formats.refuse_foreign_bytes(data)
    if not data.startswith((formats.ZIP, formats.OLE)):
        return _from_text(*decode(data, encoding))
    lines, notes = read_workbook(data)
    if text := _single_column(lines):
        if len(text) > limits.MAX_COLUMN_CHARACTERS:
            raise Unreadable(_("This workbook has too much text in its only column. Upload the original CSV file."))
        return _from_text(text, notes)
    return tables.to_table(lines, notes, delimited=False)


def _single_column(lines: Sequence[Line]) -> str | None:
    """A sheet with one column is a pasted list, or a CSV file that Excel opened with the wrong separator."""
    if len({position for line in lines for position, cell in enumerate(line.cells) if cell.strip()}) != 1:
        return None
    cells = {line.number: "".join(line.cells).replace("\n", " ") for line in lines}
    return "\n".join(cells.get(number, "") for number in range(1, lines[-1].number + 1))


def _from_text(text: str, notes: list[str]) -> Table:
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    formats.refuse_foreign_text(text)
    text = limits.bounded_text(text)
    text, declared = delimited.declared_separator(text)
    separator = delimited.best_separator(text, declared)
    if lists.is_list(delimited.sample(text, separator), separator):
        return lists.to_table(text, notes)
    lines = delimited.split(text, separator)
    at = find_header(lines)
    if at is not None and is_export(lines[at].cells):
        lines = [Line(line.number, [unguard(cell) for cell in line.cells]) for line in lines]
    if delimited.usual_width(lines) > 1:
        notes = [*notes, delimited.separator_note(separator)]
    return tables.to_table(lines, notes, delimited=True)


def _warnings(rows: Sequence[Row]) -> list[str]:
    """Damage done before the file reached us, which can be suspected but not proved."""
    rows = [row for row in rows if not row.skipped and not row.problem]
    notes = []
    if garbled := next((row for row in rows if _GARBLED.search(f"{row.first_name} {row.last_name}")), None):
        notes.append(
            _('The name on line %(line)d seems to have lost its accents. Export the list again as "CSV UTF-8".')
            % {"line": garbled.line}
        )
    numbers = [(row.line, len(match[1])) for row in rows if (match := re.fullmatch(r"s?(\d+)", row.username or ""))]
    if numbers:
        usual = Counter(length for _line, length in numbers).most_common(1)[0][0]
        digits_only = {row.line for row in rows if (row.username or "").isdigit()}
        if short := next((line for line, length in numbers if length < usual and line in digits_only), None):
            notes.append(
                _("The ID on line %(line)d is shorter than the others. Check that it has not lost leading zeros.")
                % {"line": short}
            )
    return notes
