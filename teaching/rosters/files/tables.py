"""From lines of cells to a table: set titles and footers aside, and blank what must not be kept."""

import re
from collections.abc import Sequence

from django.utils.translation import gettext as _

from teaching.rosters.files.cells import (
    ROUNDED,
    fold,
    like_email,
    like_name,
    like_password,
    like_username,
    mostly,
    tidy,
)
from teaching.rosters.files.delimited import usual_width
from teaching.rosters.files.headers import NAMES, ROLES, find_header, group_position, heading_count, is_export, meaning
from teaching.rosters.files.results import Line, Table, Unreadable, quoted
from teaching.rosters.files.standing import has_left

_SUMMARY = re.compile(
    r"(total[ei]?|sum|summe|gesamt|anzahl|count|average|mean|media|moyenne|promedio|durchschnitt|mittelwert"
    r"|class average|date|points|page|pagina|página|seite|end|ende|fin|fine)\W*",
    re.I,
)
_POINTS = {"points possible", "punti possibili", "mögliche punkte", "points possibles", "puntos posibles"}


def to_table(lines: Sequence[Line], notes: list[str], *, delimited: bool) -> Table:
    """`delimited` says that the lines come from text, where a stray separator moves cells to the wrong column."""
    for line in lines:
        line.cells[:] = [cell and tidy(cell) for cell in line.cells]
    lines = [line for line in lines if any(line.cells)]
    at = find_header(lines)
    if at is None:
        at = _unknown_header(lines)
    above, body = ([], lines) if at is None else (lines[:at], lines[at + 1 :])
    headers = [] if at is None else lines[at].cells
    shape = _Shape(headers, body, delimited)

    sorted_lines = [shape.above(line) for line in above]
    if at is not None:
        sorted_lines.append(Line(lines[at].number, [], skipped=_("Column headings.")))
    sorted_lines += [shape.below(line) for line in body]
    width = max((len(line.cells) for line in sorted_lines), default=0)
    table = Table([header[:120] for header in headers] + [""] * (width - len(headers)), sorted_lines, notes)
    _mark_leavers(table)
    return _without_private_columns(table)


def _mark_leavers(table: Table) -> None:
    """Skip the lines of those who have left, so that the status itself need not be kept."""
    telling = [(at, header) for at, header in enumerate(table.headers) if meaning(header) in ("status", "role")]
    for position, header in telling[:5]:
        cells = {at: line.cell(position) for at, line in enumerate(table.lines) if line.cells}
        gone = {cell for cell in set(cells.values()) if has_left(header, cell)}
        for at, cell in cells.items():
            if cell in gone:
                reason = _("“%(column)s” says %(value)s.") % {"column": header, "value": quoted([cell])}
                table.lines[at] = table.lines[at]._replace(skipped=reason)
        staying = [cell for cell in cells.values() if cell and cell not in gone]
        if staying and meaning(header) == "status":
            note = _("Lines on which “%(column)s” says %(values)s are imported.")
            table.notes = [*table.notes, note % {"column": header, "values": quoted(staying)}]


def _filled(line: Line) -> int:
    return len(line.cells) - line.cells.count("")


def _unknown_header(lines: Sequence[Line]) -> int | None:
    """Headings in a language we do not know: a first full line of words, above a column of addresses or IDs."""
    at = next((at for at, line in enumerate(lines[:60]) if _filled(line) > 1), None)
    if at is None or any(like_email(cell) or cell.isdigit() for cell in lines[at].cells):
        return None
    if any(meaning(cell) == "secret" and cell.replace(" ", "").isalpha() for cell in lines[at].cells):
        return at
    if not all(like_name(cell) for cell in lines[at].cells if cell):
        return None
    for position, cell in enumerate(lines[at].cells):
        below = [line.cells[position] for line in lines[at + 1 : at + 50] if position < len(line.cells)]
        if cell and (mostly(like_email, below) or mostly(like_username, below) or mostly(str.isdigit, below)):
            return at
    return None


class _Shape:
    """What a person's line looks like in this file, to tell the other lines from it."""

    def __init__(self, headers: list[str], body: Sequence[Line], delimited: bool) -> None:
        self.width = len(headers)
        self.meanings = [meaning(header) for header in headers]
        self.written = [header.lower() for header in headers if header]
        self.role_at = self.meanings.index("role") if is_export(headers) else None
        self.delimited = delimited
        self.usual = usual_width([line for line in body if _filled(line) > 1])
        self.has_columns = self.usual > 1
        self.last_heading = max((at for at, header in enumerate(headers) if header), default=-1)

    def above(self, line: Line) -> Line:
        if _filled(line) > self.last_heading > 1 and any(map(like_email, line.cells)):
            return Line(line.number, [], problem=_("This line is above the column headings. Move it below them."))
        return Line(line.number, [], skipped=_("Above the column headings."))

    def below(self, line: Line) -> Line:
        if reason := self._no_person(line):
            return Line(line.number, [], skipped=reason)
        if self.delimited and self._shifted(line):
            problem = _(
                "This line has %(found)d cells where %(expected)d are expected. "
                "Check its separators, and put quotation marks around a value that contains one."
            ) % {"found": len(line.cells), "expected": self.width or self.usual}
            return Line(line.number, [], problem=problem)
        return line

    def _no_person(self, line: Line) -> str | None:
        if any(map(like_email, line.cells)):
            return None
        if self.role_at is not None and line.cell(self.role_at) in ROLES:
            return None
        first, *rest = filter(None, line.cells)
        if [cell.lower() for cell in (first, *rest)] == self.written:
            return _("Column headings.")
        if any(map(meaning, (first, *rest[:1]))) and heading_count(line.cells) > 1:
            if [meaning(cell) for cell in line.cells] == self.meanings:
                return _("Column headings.")
            raise Unreadable(
                _("Line %(line)d starts a second table with other columns. Import the two tables one by one.")
                % {"line": line.number}
            )
        if not _POINTS.isdisjoint(cell.lower().replace("\xa0", " ") for cell in line.cells):
            return _("Points, not a person.")
        if _SUMMARY.fullmatch(first) and not first.islower() and not any(cell[0].isalpha() for cell in rest):
            return _("A title or footer, not a person.")
        if not rest and self.has_columns and line.cells[0] and self._is_prose(first):
            return _("A title or footer, not a person.")
        return None

    def _is_prose(self, cell: str) -> bool:
        if "@" in cell or "\n" in cell or ";" in cell or "\t" in cell or cell.count(",") > 1:
            return False  # More likely a person, written with another separator.
        if like_name(cell) and len(cell.split()) <= 3 and (not self.meanings or self.meanings[0] in NAMES):
            return False
        return not fold(cell) or (" " in cell and bool(re.search(r"[^\W\d]{3}", cell)))

    def _shifted(self, line: Line) -> bool:
        found, expected = len(line.cells), self.width or self.usual
        if found > expected:
            extra = any(line.cells[expected:])
            # Headings may stop short of the data; an address that sits under its own heading shows that nothing moved.
            if "email" in self.meanings and like_email(line.cells[self.meanings.index("email")]):
                return extra and found != self.usual
            return extra or (found != self.usual and found == expected + 1)
        return self.usual == expected and "secret" in self.meanings[found:]


def _could_name_a_person(table: Table, position: int, people: int) -> bool:
    values = table.values(position)
    if meant := meaning(table.headers[position]):
        return meant not in ("secret", "private", "status", "end_of_line")
    # A password follows its username, so `MLind01` in the first column is the username.
    if position and 3 * sum(map(like_password, values)) > len(values):
        return False
    # Short numbers are IDs if they differ from line to line, and else marks, groups or a stray sum.
    most_have_one = 2 * len(table.values(position, None)) > people
    if most_have_one and mostly(str.isdigit, values) and 5 * len(set(values)) >= 4 * len(values):
        return True
    return mostly(
        lambda cell: like_email(cell) or like_name(cell) or like_username(cell) or ROUNDED.match(cell), values
    )


def _without_private_columns(table: Table) -> Table:
    people = sum(bool(line.cells) for line in table.lines)
    blanked = {one.position for one in table.choices if not _could_name_a_person(table, one.position, people)}
    group_at = group_position(table.headers)
    groups = None if group_at is None else {line.number: line.cell(group_at) for line in table.lines if line.cells}
    for line in table.lines:
        if blanked:
            line.cells[:] = ["" if at in blanked else cell for at, cell in enumerate(line.cells)]
        while len(line.cells) > 1 and not line.cells[-1]:
            line.cells.pop()
    # Blanked columns are named, so that they are listed among the ignored ones.
    headers = [table.label(at) if at in blanked else header for at, header in enumerate(table.headers)]
    return Table(headers, table.lines, table.notes, groups)
