import datetime
import io
import zipfile

import pytest

from teaching.rosters.files import Unreadable, read
from tests.teaching.rosters.files.samples import people, problems, saved, workbook

ROWS = [["Username", "Last name"], ["mlind", "Lind"], ["abo", "Bo"]]


def rewritten(change):
    output = io.BytesIO()
    source = zipfile.ZipFile(io.BytesIO(saved(workbook(ROWS))))
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, change(source.read(name)) if "worksheets/" in name else source.read(name))
    return output.getvalue()


def test_numbers_read_as_the_sheet_shows_them():
    book = workbook([ROWS[0], [246, "A"], [123456.0, "B"], [77, "C"], [123456789012, "D"]])
    book.active["A2"].number_format = "00000"
    book.active["A4"].number_format = '"s"000000'
    assert [person[0] for person in people(saved(book))] == ["00246", "123456", "s000077", "123456789012"]


def test_damaged_ids_are_problems_on_the_sheets_rows():
    rows = [[], ROWS[0], [1.2345678901234567e17, "A"], [], [datetime.date(2026, 3, 1), "B"], ["#N/A", "C"]]
    assert list(problems(saved(workbook(rows)))) == [3, 5, 6]


def test_the_sheet_with_the_roster_is_found_and_named():
    book = workbook([["Read this first"]])
    sheet = book.create_sheet("People")
    for row in ROWS:
        sheet.append(row)
    roster = read(saved(book))
    assert len(roster.people) == 2
    assert "“People” was read, not “Sheet”" in roster.notes[0]


def test_hidden_rows_and_formulas_without_a_result_are_pointed_out():
    book = workbook([*ROWS, ["cdu", "=B2"]])
    book.active.row_dimensions[2].hidden = True
    hidden, formulas = read(saved(book)).notes
    assert "hidden" in hidden and "formulas" in formulas


def test_a_csv_file_opened_into_one_column_is_still_read():
    assert people(saved(workbook([["Login;Last name"], ["mlind;Lind"]]))) == [("mlind", None, None, "Lind")]


def test_a_wrongly_declared_size_loses_no_rows():
    assert len(people(rewritten(lambda xml: xml.replace(b"A1:B3", b"A1:A1")))) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xml: xml + b" " * 51 * 2**20, "once unpacked"),
        (lambda xml: xml.replace(b'<row r="3"', b'<row r="99999999999"'), "too large"),
        (lambda xml: xml[:-40], "damaged"),
        (lambda xml: b'<!DOCTYPE a [<!ENTITY b "c">]>' + xml, "damaged"),
    ],
)
def test_an_oversized_or_broken_workbook_is_refused(change, message):
    with pytest.raises(Unreadable, match=message):
        read(rewritten(change))


def test_too_many_rows_are_refused_before_the_sheet_is_parsed():
    unparsable = b"<row><c><v>1</v></row>" * 25_000
    with pytest.raises(Unreadable, match="more than 20,000 rows"):
        read(rewritten(lambda xml: xml.replace(b"</sheetData>", unparsable + b"</sheetData>")))


def test_rows_that_are_only_formatted_do_not_count_against_the_limit():
    empty = b'<row><c s="0"/></row>' * 22_000
    assert len(people(rewritten(lambda xml: xml.replace(b"</sheetData>", empty + b"</sheetData>")))) == 2
