"""The shipped catalogues say all that the source marks, and the source marks all that it says."""

import ast
import re
import shutil

import polib
import pytest

from tests.languages import catalogues
from tests.languages.catalogues import ROOT, SOURCES

needs_gettext = pytest.mark.skipif(not shutil.which("xgettext"), reason="Install Debian's gettext.")


@needs_gettext
def test_every_catalogue_is_whole_and_compiled(tmp_path, settings):
    empty, warnings = catalogues.extract(tmp_path)
    assert warnings == ""
    assert {"en", *catalogues.shipped()} == set(settings.PORTAL_LANGUAGES)
    for language in catalogues.shipped():
        found = catalogues.problems(catalogues.path_of(language), empty)
        assert not found, "\n".join([f"Run `make messages`, and mend the catalogue of `{language}`:", *found])


HEAD = r"""
msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\nPlural-Forms: nplurals=2; plural=(n != 1);\n"
"""
SOUND = f"""{HEAD}
#, python-format
msgid "Stop `%(app)s` in <b>%(space)s</b>."
msgstr "In <b>%(space)s</b> `%(app)s` stoppen."

msgctxt "state"
msgid "Open"
msgstr "Offen"

msgid "One key"
msgid_plural "%d keys"
msgstr[0] "Ein Schlüssel"
msgstr[1] "%d Schlüssel"
"""


@pytest.mark.parametrize(
    ("old", "new", "faults"),
    [
        ("Offen", "Geöffnet", []),
        ("Ein Schlüssel", "%d Schlüssel", []),
        ('"Offen"', '""', ["missing"]),
        ('msgstr[1] "%d Schlüssel"', 'msgstr[1] ""', ["missing"]),
        ('msgctxt "state"', "", ["missing", "stale"]),
        ('msgctxt "state"', '#~ msgid "Old"\n#~ msgstr "Alt"\n\nmsgctxt "state"', ["stale"]),
        ("#, python-format", "#, fuzzy, python-format", ["fuzzy"]),
        ("`%(app)s` stoppen", "`%(name)s` stoppen", ["placeholders"]),
        ("%d Schlüssel", "Viele Schlüssel", ["placeholders"]),
        ("Offen", "100 % offen", ["placeholders"]),
        ('msgstr[1] "%d Schlüssel"', "", ["plural forms"]),
        ("In <b>%(space)s</b>", "In <b>%(space)s", ["markup"]),
        ("`%(app)s` stoppen", "%(app)s stoppen", ["markup"]),
        ("Offen", r"\"Offen\"", ["markup"]),
        ("Offen", r"Of\nfen", ["markup"]),
    ],
)
def test_the_check_names_what_is_wrong(tmp_path, old, new, faults):
    path = tmp_path / "django.po"
    path.write_text(SOUND.replace(old, new))
    polib.pofile(path).save_as_mofile(path.with_suffix(".mo"))
    assert [line.partition(":")[0] for line in catalogues.problems(path, SOUND)] == faults


@needs_gettext
def test_updating_keeps_translations_guesses_none_and_compiles(tmp_path):
    path, empty = tmp_path / "django.po", tmp_path / "empty.po"
    path.write_text(SOUND)
    empty.write_text(SOUND.replace('"Open"\nmsgstr "Offen"', '"Opened"\nmsgstr ""'))
    assert "not compiled: django.mo differs from django.po" in catalogues.problems(path, empty)
    catalogues.update(path, empty)
    assert catalogues.problems(path, empty) == ["missing: Opened"]
    path.write_text(path.read_text().replace('"Opened"\nmsgstr ""', '"Opened"\nmsgstr "Offen"'))
    assert catalogues.problems(path, empty) == ["not compiled: django.mo differs from django.po"]


def test_no_text_is_marked_inside_an_f_string_where_xgettext_does_not_look():
    hidden = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for folder in SOURCES
        for path in (ROOT / folder).rglob("*.py")
        if "gettext" in (source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.FormattedValue) and re.search(r"\b(_|\w*gettext\w*)\(['\"]", ast.unparse(node))
    ]
    assert hidden == []


NOT_PROSE = (
    r"\{% comment %\}.*?\{% endcomment %\}|\{#.*?#\}|\{% blocktranslate.*?\{% endblocktranslate %\}",
    r"\{%.*?%\}|\{\{.*?\}\}",
    r"<(code|pre|script|style|kbd)\b.*?</\1>|(kubectl|sha256sum) [^\n]*",
)


def test_no_template_has_an_unmarked_text_or_changes_the_case_of_a_translated_one():
    found = {}
    for path in (path for path in (ROOT / "templates").rglob("*.*")):
        text = source = path.read_text()
        for pattern in NOT_PROSE:
            text = re.sub(pattern, "§", text, flags=re.DOTALL)
        said = [re.sub("<[^>]*>", "§", text), *re.findall(r' (?:title|aria-label|alt)="([^"]*)"', text)]
        words = re.findall(r"\b[A-Z][a-z]+\b|[a-z]{2,} [a-z]{2,}", " § ".join(said))
        if words := words + re.findall(r"\|(?:lower|pluralize|title)\b|yesno:_", source):
            found[path.relative_to(ROOT).as_posix()] = words
    assert found == {}
