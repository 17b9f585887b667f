"""Dates and numbers are local where a person reads them, and nowhere else."""

from datetime import UTC, datetime

import pytest
from django.template import Context, Template
from django.utils import translation

from core.forms import EndDateField
from teaching.rosters import files
from teaching.rosters.files import export

MOMENT = datetime(2030, 12, 2, 9, 5, tzinfo=UTC)
SHOWN = Template(
    '{% load terms ui %}{{ at|date:"l j F Y, H:i T" }}|{{ at|date:"D j M, H:i" }}|{{ at|short_date }}|{{ at|day }}'
)


@pytest.mark.parametrize(
    ("language", "shown"),
    [
        ("en", "Monday 2 December 2030, 09:05 UTC|Mon 2 Dec, 09:05|2 Dec 2030|2 December 2030"),
        ("de", "Montag, 2. Dezember 2030, 09:05 UTC|Mo, 2. Dez, 09:05|2. Dez 2030|2. Dezember 2030"),
        ("it", "lunedì 2 dicembre 2030, 09:05 UTC|lun 2 dic, 09:05|2 dic 2030|2 dicembre 2030"),
    ],
)
def test_a_date_is_written_as_its_reader_would_but_an_input_takes_the_iso_form(language, shown):
    field = EndDateField()
    with translation.override(language):
        assert SHOWN.render(Context({"at": MOMENT})) == shown
        assert 'value="2030-12-02"' in field.widget.render("end", field.prepare_value(MOMENT))
        assert field.clean("2030-12-02").date() == MOMENT.date()


@pytest.mark.parametrize("language", ["de", "it"])
def test_an_exported_roster_is_the_same_in_every_language_and_is_read_again(language):
    members = [export.Member("ada", "ada@example.org", "Ada", "Müller", "manager")]
    english = export.to_csv(members)
    rows = files.read(english).people
    with translation.override(language):
        assert export.to_csv(members) == english
        assert files.read(english).people == rows != []
