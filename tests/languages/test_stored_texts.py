"""What is stored is English, whoever caused it, and is translated for whoever reads it."""

import re

import polib
import pytest
from django.db import connection
from django.utils import translation

from core.stored_texts import translated
from core.templatetags.ui import backticks
from tests.languages import catalogues
from tests.languages.conftest import MARK
from tests.portal.permissions.campus import undone
from tests.portal.test_permissions import ROWS, campus  # noqa: F401

ONLY_FOR_THE_ACTOR = ("django_session", "enrolment_rosterdraft")


def test_no_change_stores_or_mails_a_text_in_the_actors_language(campus, marked):  # noqa: F811
    campus.client.defaults["HTTP_ACCEPT_LANGUAGE"], found, writes = marked, [], []

    def note(execute, sql, params, *arguments):
        if (table := re.match(r'(?:INSERT.*? INTO|UPDATE) "?(\w+)', sql)) and table[1] not in ONLY_FOR_THE_ACTOR:
            writes.append(table[1])
            if re.search(rf"{MARK}|\\u27e6", repr(params)):
                found.append(f"{row.request}: {table[1]}")
        return execute(sql, params, *arguments)

    for row in ROWS:
        for who in [who for who in ("member", "manager", "admin") if row.expected(who) == "done"][:1]:
            address = row.address.format(**campus.ids)
            with undone():
                row.given()
                body = row.body(campus, address) if callable(row.body) else row.body
                with connection.execute_wrapper(note):
                    response = campus.send(who, row.method, address, body, row.takes_token)
                assert response.status_code < 400 and response["Content-Language"] == marked, row.request
    assert found == [] and {"core_auditentry", "mail_mail"} <= set(writes)


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("The pod failed.", "⟦The pod failed.⟧"),
        (
            "`lab-1`: Container `a. b` exited with code 3. Segfault. It crashed.",
            "`lab-1`: ⟦Container `a. b` exited with code 3.⟧ Segfault. ⟦It crashed.⟧",
        ),
        ("The starter is waiting: The pod failed.", "⟦The starter is waiting: ⟦The pod failed.⟧⟧"),
        (
            "“Memory” does not fit the quota now. Memory: it needs 2 GiB, with 1 GiB free. Stop `web` first.",
            "⟦“Memory” does not fit the quota now. ⟦Memory⟧: it needs 2 GiB, with 1 GiB free.⟧ ⟦Stop `web` first.⟧",
        ),
        ("The workspace storage was deleted.", "⟦The workspace storage was deleted.⟧"),
        ("Removed 3 stale files. It crashed.", "Removed 3 stale files. ⟦It crashed.⟧"),
        ("This must be a mapping of names to values.", "This must be a mapping of names to values."),
        ("Stop “My lab” and `web` first.", "⟦Stop “My lab” and `web` first.⟧"),
        ("Not valid YAML: found a tab.", "⟦Not valid YAML: found a tab.⟧"),
        ("Quote `Oh. The pod failed. Why` to them", "Quote `Oh. The pod failed. Why` to them"),
        ("0/3 nodes are available: 100% full, %s %(x)s.", "0/3 nodes are available: 100% full, %s %(x)s."),
    ],
)
def test_our_sentences_are_translated_and_other_peoples_words_are_not(marked, stored, shown):
    with translation.override(marked):
        assert translated(stored) == shown
    assert translated(stored) == stored


def test_a_text_of_very_many_sentences_is_shown(marked):
    many, too_many = (" ".join(["It crashed."] * count) for count in (100, 1000))
    with translation.override(marked):
        assert translated(many).count(MARK) == 100 and translated(too_many) == too_many


def test_every_sentence_with_values_comes_out_as_if_it_had_been_written_in_german():
    def fill(message, count):
        return re.sub(
            r"%(?:\((\w+)\))?[sd]", lambda one: str(count if count == 1 else count + len(one[1] or "")), message
        )

    wrong, tried = [], 0
    for entry in polib.pofile(catalogues.path_of("de")).translated_entries():
        forms = {1: (entry.msgid, entry.msgstr_plural.get(0)), 7: (entry.msgid_plural, entry.msgstr_plural.get(1))}
        for count, (english, german) in (forms if entry.msgid_plural else {7: (entry.msgid, entry.msgstr)}).items():
            if re.fullmatch(r"[A-Z`“].{20,}%.*\.", english) and "%%" not in english and not entry.msgctxt:
                tried += 1
                with translation.override("de"):
                    if translated(fill(english, count)) != fill(german, count):
                        wrong.append((english, translated(fill(english, count))))
    assert wrong == [] and tried > 200


def test_a_message_on_a_page_is_translated_and_still_escaped(marked):
    with translation.override(marked):
        assert (
            backticks("Container `<b>` ran out of memory.") == "⟦Container <code>&lt;b&gt;</code> ran out of memory.⟧"
        )
