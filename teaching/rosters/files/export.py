"""Members as CSV or XLSX, in which no value can run as a formula. Headings stay English so that `read` knows them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font

from teaching.rosters.files.cells import CONTROL
from teaching.rosters.files.headers import EXPORT_HEADERS

# After a semicolon too: Excel starts a new cell there in much of Europe, whatever the quotation marks say.
_FORMULA = re.compile(r"""(^|;)(?=['"\s]*[=+\-@＝＋－＠])""")
_GUARDED = re.compile(r"""(^|;)'(?=['"\s]*[=+\-@＝＋－＠])""")


class Member(NamedTuple):
    username: str | None
    email: str | None = None
    first_name: str | None = None
    last_name: str | None = None
    role: str | None = "user"


class Exportable(Protocol):
    @property
    def username(self) -> str | None: ...
    @property
    def email(self) -> str | None: ...
    @property
    def first_name(self) -> str | None: ...
    @property
    def last_name(self) -> str | None: ...
    @property
    def role(self) -> str | None: ...


def to_csv(rows: Iterable[Exportable]) -> bytes:
    """UTF-8 with the mark that Excel needs. An apostrophe goes before whatever could start a formula."""
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(EXPORT_HEADERS)
    writer.writerows(map(guard, values) for values in _values(rows))
    return output.getvalue().encode("utf-8-sig")


def guard(cell: str) -> str:
    return _FORMULA.sub(r"\1'", cell)


def unguard(cell: str) -> str:
    """A cell of `to_csv` without the apostrophes that it added."""
    return _GUARDED.sub(r"\1", cell)


def to_xlsx(rows: Iterable[Exportable]) -> bytes:
    """Every cell is text and formatted as text, so leading zeros also survive editing in Excel."""
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Members")
    sheet.freeze_panes = "A2"
    for letter, width in zip("ABCDE", (20, 38, 22, 26, 12), strict=True):
        sheet.column_dimensions[letter].width = width
    headings = [WriteOnlyCell(sheet, header) for header in EXPORT_HEADERS]
    for cell in headings:
        cell.font = Font(name="Calibri", size=11, bold=True)
    sheet.append(headings)
    for values in _values(rows):
        line = [WriteOnlyCell(sheet, value or None) for value in values]
        for cell in line:
            cell.data_type = "s"
            cell.number_format = "@"
        sheet.append(line)
    output = io.BytesIO()
    book.save(output)
    return output.getvalue()


def _values(rows: Iterable[Exportable]) -> Iterator[list[str]]:
    for row in rows:
        values = (row.username, row.email, row.first_name, row.last_name, row.role)
        yield [CONTROL.sub(" ", value or "").strip() for value in values]
