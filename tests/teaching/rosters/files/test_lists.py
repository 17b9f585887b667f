import pytest

from tests.teaching.rosters.files.samples import people, problems

NAMED = [(None, "m@example.org", "Mia", "Lind"), (None, "z@example.org", "Zoë", "van der Berg")]


@pytest.mark.parametrize(
    "data",
    [
        "Mia Lind <m@example.org>, Zoë van der Berg <z@example.org>",
        'To: "Lind, Mia" <m@example.org>,\n "van der Berg, Zoë" <Z@example.org>,',
        "Lind, Mia <m@example.org>; van der Berg, Zoë <z@example.org>;",
        "'Mia Lind' <mailto:m@example.org> Zoë van der Berg <z@example.org>",
        "1. Mia Lind m@example.org\n2. Zoë van der Berg (z@example.org)",
    ],
)
def test_recipients_copied_from_a_mail_client_keep_their_names(data):
    assert people(data) == NAMED


@pytest.mark.parametrize("separator", [",", "; ", " ", "\t", "\n", ",\r\n"])
def test_addresses_may_be_separated_in_any_way(separator):
    addresses = ["a@example.org", "b@example.org", "c@example.org"]
    assert [person[1] for person in people(separator.join(addresses))] == addresses


@pytest.mark.parametrize("data", ["mlind, a@example.org, cdu", "mlind\na@example.org\ncdu", "mlind;a@example.org\nCDU"])
def test_usernames_and_addresses_may_be_mixed(data):
    assert [person[:2] for person in people(data)] == [("mlind", None), (None, "a@example.org"), ("cdu", None)]


def test_a_name_or_a_title_is_not_taken_for_a_username():
    assert list(problems("Tutors\nmlind\nAl Bo\ncdu\nx@example.org y <y@example.org>")) == [1, 3, 5]
