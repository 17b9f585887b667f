"""What reading a roster gives back, and the two ways in which it stops."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from core.text import printable

#: The keys of a `columns` mapping. `full_name` is one column that holds both names.
FIELDS = ("username", "email", "first_name", "last_name", "full_name")


@dataclass(frozen=True, slots=True)
class Row:
    """One non-empty line, or one entry of a pasted list. A value is None where the file does not say.

    `line` is the number in the teacher's editor or sheet; entries of a pasted list can share one.
    `role` is set only for the portal's own export. `staff` is what any Role column calls someone who teaches.
    `left` says that the line is skipped because of its status, such as "Dropped".
    `email_is_login` says that the file gave no address, and `email` repeats a username that is one.
    `gets` is the role for this person, from a source that decides it for each. No file does.
    """

    line: int
    username: str | None = None
    email: str | None = None
    first_name: str | None = None
    last_name: str | None = None
    role: str | None = None
    skipped: str | None = None
    problem: str | None = None
    staff: str | None = None
    left: bool = False
    email_is_login: bool = False
    gets: str | None = None


class Line(NamedTuple):
    """A line's cells, before any of them has a meaning. One that is skipped and has cells is someone who has left."""

    number: int
    cells: list[str]
    skipped: str | None = None
    problem: str | None = None

    def cell(self, position: int) -> str:
        """Lines are not padded, or one very wide line would make them all as large."""
        return self.cells[position] if position < len(self.cells) else ""


class ColumnChoice(NamedTuple):
    """A column that a teacher may pick: its value for `columns`, its heading, and a few of its cells."""

    position: int
    header: str
    samples: list[str]


@dataclass
class Table:
    """A file's cells, safe to store: columns that cannot name a person, passwords above all, are blank."""

    headers: list[str]
    lines: list[Line]
    notes: list[str] = field(default_factory=list)
    #: Each person's group by line number, if a column names one. It is not stored.
    groups: dict[int, str] | None = field(default=None, compare=False)

    def label(self, position: int) -> str:
        return self.headers[position] or _("Column %(number)d") % {"number": position + 1}

    def values(self, position: int, limit: int | None = 200) -> list[str]:
        """The first non-empty cells of a column. A very wide table gives fewer, or judging its columns takes long."""
        limit = limit and min(limit, max(10, 10_000 // len(self.headers)))
        return self._columns[position][:limit]

    @cached_property
    def _columns(self) -> dict[int, list[str]]:
        columns = defaultdict(list)
        for line in self.lines:
            for position, cell in compress(enumerate(line.cells), line.cells):
                columns[position].append(cell)
        return columns

    @property
    def choices(self) -> list[ColumnChoice]:
        columns = ((position, self.values(position, 3)) for position in range(len(self.headers)))
        return [ColumnChoice(position, self.label(position), samples) for position, samples in columns if samples]

    def to_json(self) -> dict[str, Any]:
        return {"headers": self.headers, "lines": [list(line) for line in self.lines], "notes": self.notes}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Table":
        return cls(list(stored["headers"]), [Line(*line) for line in stored["lines"]], list(stored["notes"]))


@dataclass(frozen=True)
class Roster:
    """`columns` maps each field that was read to its position, from 0. `ignored` names the other columns."""

    rows: list[Row]
    columns: dict[str, int]
    ignored: list[str]
    notes: list[str]
    table: Table = field(repr=False)

    @property
    def people(self) -> list[Row]:
        return [row for row in self.rows if not row.skipped and not row.problem]

    @property
    def problems(self) -> list[Row]:
        return [row for row in self.rows if row.problem]


def quoted(values: Iterable[str]) -> str:
    """The first few different ones, for a note."""
    different = list(dict.fromkeys(printable(value, 40) for value in values))
    return ", ".join([f"“{value}”" for value in different[:6]] + ["…"] * (len(different) > 6))


class Unreadable(Exception):
    """The file cannot be imported. The message is translated, and says why and what to do."""


class Ambiguous(Exception):
    """The teacher must pick the columns. `suggested` is as much of a `columns` mapping as could be told."""

    def __init__(self, message: str, table: Table, suggested: Mapping[str, int]) -> None:
        super().__init__(message)
        self.table = table
        self.suggested = dict(suggested)

    @property
    def choices(self) -> list[ColumnChoice]:
        return self.table.choices
