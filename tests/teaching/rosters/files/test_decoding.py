import random

import pytest

from teaching.rosters.files import Unreadable, read
from teaching.rosters.files.decoding import decode
from teaching.rosters.forms import ENCODINGS
from tests.teaching.rosters.files.samples import people

WESTERN = ["Nicolò Müller", "Jörg Weiß", "Inés Núñez", "Åse Ørsted", "Léa Côté"]


def roster_of(names, encoding):
    lines = [f"u{number};{name.replace(' ', ';')}\n" for number, name in enumerate(names)]
    return "".join(["Username;First name;Last name\n", *lines]).encode(encoding)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("windows-1252", WESTERN),
        ("windows-1250", ["Łukasz Wałęsa", "Jiří Dvořák", "Małgorzata Śliwińska"]),
        ("windows-1254", ["Ayşe Yıldız", "Çağla Öztürk"]),
        ("windows-1251", ["Екатерина Смирнова"]),
        ("windows-1253", ["Ελένη Παπαδοπούλου", "Άννα Γεωργίου"]),
        ("shift_jis", ["太郎 山田", "さくら 佐藤"]),
    ],
)
def test_a_windows_code_page_is_guessed_and_the_guess_is_named(encoding, names):
    roster = read(roster_of(names, encoding))
    assert [f"{row.first_name} {row.last_name}" for row in roster.people] == names
    assert f"was read as {encoding}" in roster.notes[0]
    assert read(roster_of(names, encoding), encoding=encoding).people == roster.people


@pytest.mark.parametrize("encoding", ["macintosh", "mac_roman", "cp850", "utf-16le", "utf-16-be", "utf-32"])
def test_what_is_never_guessed_can_be_stated(encoding):
    assert [" ".join(row[2:]) for row in people(roster_of(WESTERN, encoding), encoding=encoding)] == WESTERN


def test_unmarked_utf16_is_refused_with_what_to_do():
    with pytest.raises(Unreadable, match="UTF-16"):
        read(roster_of(WESTERN, "utf-16-le"))


@pytest.mark.parametrize("encoding", ["klingon", "punycode", "hex", "unicode_escape", "undefined", "a\0b"])
def test_what_is_no_encoding_is_refused_by_name(encoding):
    with pytest.raises(Unreadable, match="is not an encoding"):
        read(b"Login\nmlind", encoding=encoding)


def test_every_encoding_that_the_page_offers_is_taken():
    for encoding, _label in ENCODINGS[1:]:
        assert people(roster_of(["Mia Lind"], encoding), encoding=encoding) == [("u0", None, "Mia", "Lind")]


def test_a_stated_encoding_replaces_the_guess():
    assert people("Login,Last name\na,Þór".encode("mac_iceland"), encoding="mac_iceland")[0][3] == "Þór"


def test_names_garbled_before_the_upload_are_pointed_out():
    assert "line 2" in read("Login,Last name\na,MÃ¼ller").notes[-1]


def test_half_a_utf16_file_is_refused():
    with pytest.raises(Unreadable, match="not valid"):
        read("Login\nmlind".encode("utf-16")[:-1])


@pytest.mark.parametrize("encoding", ["mac_roman", "cp850"])
def test_a_file_that_does_not_fit_the_guess_still_gets_a_preview_that_says_so(encoding):
    roster = read("Username;First name;Last name\njm;Jürgen;Müller\nfl;François;Lefèvre\n".encode(encoding))
    assert [row.username for row in roster.people] == ["jm", "fl"]
    assert "choose another encoding" in roster.notes[0] and "lost its accents" in roster.notes[-1]


def test_thai_is_guessed():
    assert people(roster_of(["สมชาย ใจดี", "สมหญิง รักเรียน"], "cp874"))[0][2:] == ("สมชาย", "ใจดี")


def test_whatever_is_guessed_can_be_read():
    pick = random.Random(15)
    for _ in range(3000):
        low = pick.randrange(0x80, 0xF0)
        name = bytes(pick.randrange(low, min(low + 48, 256)) for _ in range(12))
        assert decode(b"Username;Last name\nab;" + name)[0].startswith("Username")
