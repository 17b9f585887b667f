import pytest

from tenants.enrolment.roster.files import Unreadable, read

from .samples import people


@pytest.mark.parametrize(
    ("encoding", "first", "last"),
    [
        *[
            (encoding, *name)
            for encoding in ("cp1252", "mac_roman", "cp850", "utf-16-le", "utf-16-be")
            for name in [("Nicolò", "Müller"), ("Jörg", "Weiß"), ("Inés", "Núñez"), ("Åse", "Ørsted"), ("Léa", "Côté")]
        ],
        ("cp1250", "Łukasz", "Wałęsa"),
        ("cp1250", "Jiří", "Dvořák"),
        ("cp1254", "Ayşe", "Yıldız"),
        ("cp1251", "Екатерина", "Смирнова"),
        ("cp1253", "Ελένη", "Παπαδοπούλου"),
    ],
)
def test_names_survive_an_unstated_encoding_and_the_guess_is_shown(encoding, first, last):
    data = f"Username;First name;Last name\nu1;{first};{last}\n".encode(encoding)
    assert people(data) == [("u1", None, first, last)]
    assert "does not state its encoding" in read(data).notes[0]


def test_lines_added_in_another_encoding_keep_their_accents():
    data = "Login,Last name\na,Müller\n".encode("cp1252") + "b,Côté\n".encode()
    assert [person[3] for person in people(data)] == ["Müller", "Côté"]


def test_a_stated_encoding_replaces_the_guess():
    assert people("Login,Last name\na,Þór".encode("mac_iceland"), encoding="mac_iceland")[0][3] == "Þór"


def test_names_garbled_before_the_upload_are_pointed_out():
    assert "line 2" in read("Login,Last name\na,MÃ¼ller").notes[-1]


def test_half_a_utf16_file_is_refused():
    with pytest.raises(Unreadable, match="not valid"):
        read("Login\nmlind".encode("utf-16")[:-1])
