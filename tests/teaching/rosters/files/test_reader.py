import csv
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teaching.rosters.files import MAX_BYTES, MAX_ROWS, Ambiguous, Unreadable, read
from tests.teaching.rosters.files.samples import people, saved, text, workbook

HEADINGS = [
    ("Username", "Email address", "First name", "Last name", "Groups"),
    ("Nome utente", "Indirizzo email", "Nome", "Cognome", "Gruppi"),
    ("Benutzername", "E-Mail-Adresse", "Vorname", "Nachname", "Gruppen"),
    ("Identifiant", "Courriel", "Prénom", "Nom", "Groupes"),
    ("Usuario", "Correo electrónico", "Nombre", "Apellidos", "Grupos"),
]
NAMES = st.tuples(
    st.sampled_from(["Nicolò", "Zoë", "Mia", "Jean-François", "José María", "JÖRG"]),
    st.sampled_from(["D'Amico", "van der Berg", "Müller", "Núñez", "King, Jr.", "Weiß", "Page"]),
    st.sampled_from(["s{}", "00{}", "a.b{}"]),
)
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "mac_roman", "xlsx", "pasted"]


@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(st.lists(NAMES, min_size=1, max_size=6), st.data())
def test_a_roster_saved_in_any_ordinary_way_gives_the_same_rows(names, data):
    def pick(*options):
        return data.draw(st.sampled_from(options))

    expected = [(login.format(n), f"p{n}@example.org", first, last) for n, (first, last, login) in enumerate(names)]
    order = data.draw(st.permutations(range(5)))
    case, pad, margin = pick(str, str.upper, str.lower), pick("", " ", "\xa0"), pick([], [""])

    def laid_out(cells):
        return margin + [pad + cells[position] + pad for position in order] + margin

    heading = laid_out([case(cell) for cell in pick(*HEADINGS)])
    rows = [*pick([], [["Networks, autumn term"], []], [["Course:", "Networks", "", "", ""]]), heading]
    numbers = []
    for username, email, first, last in expected:
        rows.append(laid_out([case(username), case(email), first, last, pick("", "Lab A, Lab B", "A; B")]))
        numbers.append(len(rows))
        rows += pick([], [[]], [[""] * 5], [heading])
    rows += pick([], [["Total", "6"]], [["Exported on 3 October"]])

    encoding = pick(*ENCODINGS)
    if encoding == "xlsx":
        file = saved(workbook(rows))
    else:
        separator, ending = pick(",", ";", "\t", "|"), pick("\n", "\r\n", "\r")
        file = text(rows, separator, ending, pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL))
        if pick(False, True):
            file, numbers = f"sep={separator}{ending}{file}", [number + 1 for number in numbers]
        file = file if encoding == "pasted" else file.encode(encoding)
    # A few names are too little to guess from, and UTF-16 without a byte-order mark is never guessed.
    stated = encoding if encoding not in ("xlsx", "pasted", "utf-8", "utf-8-sig", "utf-16") else None
    assert people(file, encoding=stated) == expected
    assert [row.line for row in read(file, encoding=stated).people] == numbers


PIECES = [*',;\t\n\n"<> #\x00é', "Email", "Login", "Name", "Password", "a@example.org", "Mia", "abo", "1234", "sep="]


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | st.binary(max_size=40))
def test_any_input_is_read_or_refused_with_a_message(data):
    try:
        roster = read(data)
    except (Unreadable, Ambiguous) as refusal:
        assert str(refusal)
    else:
        assert all(row.username or row.email for row in roster.people)
        assert "\\u0000" not in json.dumps(roster.table.to_json())


def zipped(name):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr(name, "x")
    return output.getvalue()


REFUSED = {
    "no workbook": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600),
    "password": b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"),
    "cannot be opened": zipped("content.xml"),
    "Word": zipped("word/document.xml"),
    "Unpack": zipped("roster.csv"),
    "PDF": b"%PDF-1.7\n",
    "web page": b"<html><table><tr><td>a@example.org",
    "damaged": b"PK\x03\x04 cut short",
    "neither": bytes(range(256)),
    "Line 2 has an invisible": b"Login\nml\x00ind and more text\n",
    "empty": b"",
    "only headings": b"Login,Email\n",
    "10 MB": b"a" * (MAX_BYTES + 1),
    "20,000 rows": "".join(f"u{n}\n" for n in range(MAX_ROWS + 1)),
    "1,000 columns": "Login,Email\n" + "a," * 1001,
    "Line 2 has a cell": "Login,Remark\na," + "x" * 10_001,
    "Line 3 has a cell": "Login,Remark\na,\nb," + "x" * 200_000,
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_read_is_refused_by_name(message):
    with pytest.raises(Unreadable, match=message):
        read(REFUSED[message])


def test_a_sheets_worth_of_empty_rows_at_the_end_does_not_count():
    assert people("Login;Last name\nabo;Bö\n".encode("cp1252") + b";\r\n" * 1_000_000) == [("abo", None, None, "Bö")]


def test_a_roster_at_the_row_limit_is_read_whole():
    assert len(people("Title\nLogin,Last name\n" + "".join(f"u{n},Bo\n" for n in range(MAX_ROWS)))) == MAX_ROWS
