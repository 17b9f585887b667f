import pytest

from teaching.rosters.files import Table, Unreadable, read
from tests.teaching.rosters.files.samples import people, problems


def test_lines_are_numbered_as_in_an_editor_and_each_is_accounted_for():
    roster = read(
        'sep=;\r\nNetworks;;\r\n\r\nLogin;Email;Remark\r\nmlind;m@example.org;"two\r\nlines"\r\n;;\r\n'
        "LOGIN;EMAIL;REMARK\r\nabo;;\r\nTotal;2;\r\nExported on 3 October;;\r\n"
    )
    assert [(row.line, row.username) for row in roster.people] == [(5, "mlind"), (9, "abo")]
    assert [row.line for row in roster.rows if row.skipped] == [2, 4, 8, 10, 11]


@pytest.mark.parametrize("value", ["1,23E+11", "1.23457E+11", "123456.0", "123.456", "2026-03-01", "#N/A", "#REF!"])
def test_an_id_that_a_spreadsheet_damaged_is_a_problem_on_its_line(value):
    assert "spreadsheet" in problems(f"Username;Last name\nmlind;Lind\n{value};Bo")[3]
    assert "spreadsheet" in problems(f"100001\n{value}\n100002")[2]


def test_ids_stay_text():
    assert [person[0] for person in people('Username\n007\n="0012"\n1e5')] == ["007", "0012", "1e5"]


def test_an_id_shorter_than_the_others_is_pointed_out():
    assert "line 3" in read("Username\n100001\n2345\n100002").notes[-1]


def test_a_repeated_person_is_skipped_and_a_contradiction_is_a_problem():
    roster = read("Login,Email\na,a@example.org\nA,A@example.org\n,a@example.org\nb,a@example.org\na,b@example.org")
    assert [row.line for row in roster.people] == [2]
    assert [row.line for row in roster.rows if row.skipped == "Already on line 2."] == [3, 4]
    assert [row.line for row in roster.problems] == [5, 6]


@pytest.mark.parametrize(
    "line",
    ["Bo, Al,88,abo,", "Al Bo,88,a bo,", "Al Bo,88,abo,abo@", "Al Bo,88,a\x7fbo,", f"{'A' * 300},88,abo,", "A;8;abo;"],
)
def test_a_faulty_line_is_a_problem_and_spares_the_others(line):
    roster = read(f"Student,ID,Login,Email\nMia Lind,87,mlind,\n{line}\nCy Du,89,cdu,")
    assert [row.line for row in roster.problems] == [3]
    assert [row.username for row in roster.people] == ["mlind", "cdu"]


def test_an_open_quotation_mark_cannot_hide_people():
    with pytest.raises(Unreadable, match="line 2"):
        read('Login,Remark\nmlind,"late\nabo,\ncdu,')


def test_a_second_table_with_other_columns_is_refused():
    with pytest.raises(Unreadable, match="Line 3"):
        read("Login,First name,Last name\nmlind,Mia,Lind\nLogin,Last name,First name\nabo,Bo,Al")


def test_a_person_sorted_above_the_headings_is_not_lost():
    assert list(problems("Al,Bo,a@example.org\nFirst name,Last name,Email\nMia,Lind,m@example.org")) == [1]


@pytest.mark.parametrize(
    "role", ["Teacher", "Non-editing teacher", "TA", "TaEnrollment", "manager", "Dozent/in", "Öğretmen", "선생님"]
)
def test_a_role_column_tells_staff_from_students(role):
    roster = read(f"Username,Roles\nmlind,{role}\nabo,Student\ncdu,")
    assert [(row.role, row.staff) for row in roster.people] == [(None, role), (None, None), (None, None)]
    assert roster.ignored == [] and "“Student” become members" in roster.notes[-1]


@pytest.mark.parametrize(
    ("heading", "stays", "left"),
    [
        *(("Status", "Enrolled", word) for word in ("Dropped", "withdrawn (W)", "Wait Listed", "SUSPENDED", "deleted")),
        ("Enrollment State", "active", "inactive"),
        ("Teilnahmestatus", "angemeldet", "Warteliste"),
        ("Status", "Registered from Waitlist", "Web Drop"),
        ("Status", "Not dropped", "Administrative Withdrawal"),
        ("Status", "Not activated", "Not active"),
        ("Stato", "Attiva", "Non attiva"),
        ("Estatus", "Activo", "No activo"),
        ("Status", "Actief", "Niet actief"),
        ("Состояние", "Активно", "Заблокировано"),
        ("상황", "활성", "유보"),
        ("enrolstatus1", "0", "1"),
        ("suspended", "0", "1"),
        ("accountEnabled", "True", "False"),
        ("Role", "Student", "Waitlisted student"),
    ],
)
def test_people_who_have_left_are_skipped_with_the_reason(heading, stays, left):
    roster = read(f"Username,{heading}\nabo,{left}\nmlind,{stays}\ncdu,{left}\ncdu,{stays}")
    assert [row.username for row in roster.people] == ["mlind", "cdu"]
    assert [row.skipped for row in roster.rows if row.left] == [f"“{heading}” says “{left}”."] * 2
    assert f"“{stays}”" in roster.notes[-1] and roster.ignored == []
    assert read(Table.from_json(roster.table.to_json())).rows == roster.rows


def test_the_status_of_something_else_leaves_nobody_out():
    assert len(people("Username,Payment status\nabo,Cancelled")) == 1


@pytest.mark.parametrize("role", ["Lehramtsstudent", "Tutorial student", "Teilnehmer/in"])
def test_a_student_is_not_taken_for_staff(role):
    assert not read(f"Username,Role\nabo,{role}").people[0].staff
