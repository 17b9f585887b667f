import csv
import io

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from teaching.rosters.files import Member, read, to_csv, to_xlsx

NAMES = st.text("=+-@'\",;|#(*) aÉ李0", max_size=8).map(lambda name: name.strip() or None)
USERNAMES = st.sampled_from(
    ["007", "123456", "1e5", "1.5", "-x", "=a", "#1", "'12", "total", "username", "a@b.org", "-"]
)
MEMBERS = st.builds(
    Member,
    USERNAMES,
    st.sampled_from([None, "a@example.org", "+b@example.org", "'c@example.org"]),
    NAMES,
    NAMES,
    st.sampled_from(["user", "manager", "candidate"]),
)
FORMULAS = [Member("=1+1", "+a@example.org", "@SUM(1)", "x;=1+1"), Member("007", None, "\t-1", "'=1")]


@pytest.mark.parametrize("export", [to_csv, to_xlsx])
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(members=st.lists(MEMBERS, min_size=1, max_size=6, unique_by=lambda member: member.username))
@example(members=[Member(None, "a@example.org"), Member("username", None, "First name", "'t Hooft")])
def test_reading_an_export_gives_the_same_values(export, members):
    rows = read(export(members)).people
    assert [(row.username, row.email, row.first_name, row.last_name, row.role) for row in rows] == members


@pytest.mark.parametrize("separator", ",;")
def test_no_csv_cell_starts_a_formula_in_any_locale(separator):
    rows = csv.reader(io.StringIO(to_csv(FORMULAS).decode("utf-8-sig")), delimiter=separator)
    assert not [cell for row in rows for cell in row if cell.strip().startswith(tuple("=+-@"))]


def test_a_name_typed_into_an_exports_username_column_is_a_problem():
    assert [row.line for row in read(to_csv([Member("abo")]) + b"Mia Lind,,,,user").problems] == [3]


def test_every_workbook_cell_is_text():
    sheet = openpyxl.load_workbook(io.BytesIO(to_xlsx(FORMULAS))).active
    assert {cell.data_type for row in sheet for cell in row if cell.value} == {"s"}
    assert (sheet["A2"].value, sheet["A3"].value) == ("=1+1", "007")
