import datetime
import io
import zipfile

import pytest
import xlwt

from benchmarks.workbooks import CASES, ods, ods_row, whole_class, xlsx, xlsx_row
from teaching.rosters.files import MAX_ROWS, Unreadable, read, workbooks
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
        (lambda xml: xml[: xml.index(b"</sheetData>") - 20], "damaged"),
        (lambda xml: b'<!DOCTYPE a [<!ENTITY b "c">]>' + xml, "damaged"),
    ],
)
def test_an_oversized_or_broken_workbook_is_refused(change, message):
    with pytest.raises(Unreadable, match=message):
        read(rewritten(change))


def test_too_many_rows_are_refused():
    with pytest.raises(Unreadable, match="more than 20,000 rows"):
        read(xlsx(whole_class(xlsx_row, 25_000)))


def test_rows_that_are_only_formatted_do_not_count_against_the_limit():
    empty = b'<row><c s="0"/></row>' * 22_000
    assert len(people(rewritten(lambda xml: xml.replace(b"</sheetData>", empty + b"</sheetData>")))) == 2


def test_a_hidden_sheet_is_passed_over_and_the_one_in_front_is_read():
    book = workbook([["Username"], ["hidden1"]])
    book.active.sheet_state = "hidden"
    for title in ("Last year", "R & D"):
        book.create_sheet(title).append(["Username"])
        book[title].append([f"of{len(title)}"])
    assert people(saved(book))[0][0] == "of9"
    book.active = 2
    assert people(saved(book))[0][0] == "of5"


def test_padding_is_found_however_the_cell_is_written():
    book = workbook([["Username"], [1]])
    book.active["A2"].number_format = "0000"
    cells = [
        b'<c t="n" s="1"><v>2</v></c>',
        b'<c s="1"><f>1+2</f><v>3.0</v></c>',
        b'<c s="1"><f t="shared" si="0"/><v>4</v></c>',
        b'<c s="1" t="str"><v>56</v></c>',
    ]
    rows = b"".join(b"<row>%s</row>" % cell for cell in cells)
    data = changed(saved(book), {"xl/worksheets/sheet1.xml": (b"</sheetData>", rows + b"</sheetData>")})
    assert [person[0] for person in people(data)] == ["0001", "0002", "0003", "0004", "56"]


def changed(data, replacements, **more):
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(output, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(*replacements.get(name, (b"", b""))))
        for name, content in more.items():
            target.writestr(f"{name}.xml", content)
    return output.getvalue()


def test_an_opendocument_sheet_is_read_as_it_is_shown():
    def cell(attributes, shown):
        return ods_row(more=f"<table:table-cell {attributes}><text:p>{shown}</text:p></table:table-cell>".encode())

    rows = [
        ods_row("Username"),
        cell('office:value-type="float" office:value="246" calcext:value-type="float"', "00246"),
        cell('office:value-type="float" office:value="77"', "s000077"),
        cell('office:value-type="float" office:value="123456789012"', "1.23E+11"),
        cell('office:value-type="date" office:date-value="2026-03-01"', "1 Mar"),
        cell('office:value-type="string" office:string-value="" calcext:value-type="error"', "#N/A"),
        ods_row(more=b'<table:table-cell table:number-columns-repeated="1024"/>', times=1_048_000),
    ]
    roster = read(ods(b"".join(rows)))
    assert [row.username for row in roster.people] == ["00246", "s000077", "123456789012"]
    assert [row.line for row in roster.problems] == [5, 6]


def test_the_opendocument_sheet_in_front_is_read():
    second = b'</table:table><table:table table:name="R &amp; D">' + ods_row("Username") + ods_row("abo")
    front = '<config:config-item config:name="ActiveTable" config:type="string">R &amp; D</config:config-item>'
    data = ods(ods_row("Username") + ods_row("mlind") + second)
    assert [people(one)[0][0] for one in (data, changed(data, {}, settings=front))] == ["mlind", "abo"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [(b"<manifest:encryption-data/>", "password"), (b'<a b="application/vnd.oasis.opendocument.text"/>', "document")],
)
def test_other_opendocument_files_are_refused_by_name(entry, message):
    with pytest.raises(Unreadable, match=message):
        read(changed(ods(b""), {"META-INF/manifest.xml": (b"<manifest:manifest/>", entry)}))


def test_an_old_excel_workbook_is_read_with_a_word_on_leading_zeros():
    book, output = xlwt.Workbook(), io.BytesIO()
    for title, rows in {"Hidden": [["Username"], ["hidden1"]], "Class": [*ROWS, [123456, "Núñez"]]}.items():
        sheet = book.add_sheet(title)
        sheet.visibility = int(title == "Hidden")
        for number, row in enumerate(rows):
            for position, value in enumerate(row):
                sheet.write(number, position, value)
    book.save(output)
    roster = read(output.getvalue())
    assert [(row.username, row.last_name) for row in roster.people][1:] == [("abo", "Bo"), ("123456", "Núñez")]
    assert "Zeros" in roster.notes[0]


@pytest.mark.parametrize(
    ("case", "count"),
    [("20,000 rows, XLSX", MAX_ROWS), ("20,000 rows, ODS", MAX_ROWS), ("3.5 million empty cells in a row", 2)],
)
def test_a_large_workbook_is_read_within_the_limits(case, count, monkeypatch):
    monkeypatch.setattr(workbooks, "WAIT_SECONDS", 300)
    assert len(people(CASES[case]())) == count


@pytest.mark.parametrize("case", ["Two distant cells, XLSX", "Two distant cells, ODS", "A long text repeated, ODS"])
def test_a_small_file_that_asks_for_gigabytes_is_refused(case):
    with pytest.raises(Unreadable, match="a cell far away"):
        read(CASES[case]())


def test_very_many_styles_are_read_or_refused_as_too_many():
    try:
        assert len(people(CASES["400,000 styles"]())) == 2
    except Unreadable as refusal:  # on a slow processor
        assert "styles" in str(refusal)


def test_a_sheet_that_ends_the_reader_does_no_harm_behind_the_roster():
    book = workbook(ROWS)
    far = book.create_sheet("Far")
    far["A1"] = far["J1000000"] = 1
    assert len(people(saved(book))) == 2
    book.active = 1
    with pytest.raises(Unreadable, match="too large to read"):
        read(saved(book))


def test_a_busy_machine_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr(workbooks, "WAIT_SECONDS", 0.001)
    with pytest.raises(Unreadable, match="too busy"):
        read(saved(workbook(ROWS)))


def test_a_stray_cell_far_to_the_right_does_not_count_for_every_row():
    stray = b'<row r="2002"><c r="ZZ2002"><v>1</v></c></row>'
    assert len(people(xlsx(whole_class(xlsx_row, 2_000) + stray))) == 2_000


def test_millions_of_cells_cannot_hide_in_one_column():
    with pytest.raises(Unreadable, match="only column"):
        read(CASES["A wide CSV file in one column"]())
