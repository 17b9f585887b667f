"""Search that minds neither case, accents nor the order of words, and answers alike on SQLite and PostgreSQL.

SQLite, and PostgreSQL under the C locale, know the case of ASCII letters only, and `unaccent` is an extension that a
site may not be allowed to install. So the text is left as it is stored, and each word becomes a regular expression
that spells out the forms of its letters. That needs no second copy of a name, which would have to be kept in step.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import Any, TypeVar

from django.db.models import BooleanField, Func, Model, QuerySet

from core.text import printable

MAX_LENGTH = 200
M = TypeVar("M", bound=Model)

_SEPARATORS = re.compile(r'[\s,;"“”„<>()]+')
_ACCENT = "[\u0300-\u036f]"
# Unicode does not take these apart.
_PLAIN = str.maketrans(
    dict(zip("øłđðħŧı\u2018\u2019\u02bc", "olddhti'''", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
)
_WRITTEN_OUT = {"ae": "äÄ", "oe": "öÖøØ", "ue": "üÜ", "aa": "åÅ"}  # as in usernames and on keyboards without them


def folded(text: str) -> str:
    """In lower case and without accents."""
    bare = re.sub(_ACCENT, "", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def words(query: str | None) -> list[str]:
    """`Müller, A.` has the words `muller` and `a`."""
    found = _SEPARATORS.split(folded(printable(query, MAX_LENGTH)))
    return list(dict.fromkeys(word.rstrip(".") or word for word in found if word))


def matching(rows: QuerySet[M], query: str | None, columns: Iterable[str]) -> QuerySet[M]:
    """The rows that have each word of the query in one of these columns."""
    columns = tuple(columns)
    return rows.filter(*(HoldsWord(word, columns) for word in words(query)))


@cache
def _forms() -> dict[str, str]:
    """The characters that each plain letter, or pair of letters, stands for."""
    forms = defaultdict(str, _WRITTEN_OUT)
    for character in map(chr, range(0x10000)):
        if character.lower() != character.upper() or ord(character) in _PLAIN:
            forms[folded(character)] += character
    return dict(forms)


def _letter(letter: str) -> str:
    forms = {letter, letter.upper()[0], *_forms().get(letter, "")}
    return (f"[{''.join(sorted(forms))}]" if len(forms) > 1 else re.escape(letter)) + f"{_ACCENT}*"


def _pattern(word: str) -> str:
    """In the syntax that Python and PostgreSQL share."""
    if not word:
        return ""
    if len(word) > 1 and (single := _forms().get(word[:2])):
        return f"(?:{_letter(word[0])}{_letter(word[1])}|[{single}]){_pattern(word[2:])}"
    return _letter(word[0]) + _pattern(word[1:])


class HoldsWord(Func):
    """Whether one of the columns holds the word."""

    output_field = BooleanField()

    def __init__(self, word: str, columns: Iterable[str]) -> None:
        super().__init__(*columns)
        self.word = folded(word)[:MAX_LENGTH]

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        columns, values = zip(*map(compiler.compile, self.get_source_expressions()), strict=True)
        return f"(CONCAT_WS(' ', {', '.join(columns)}) ~ %s)", [*chain(*values), _pattern(self.word)]

    def as_sqlite(self, compiler: Any, connection: Any, **extra_context: Any) -> tuple[str, Any]:
        """SQLite calls Python for a regular expression, so it is kept for text with more bytes than characters."""
        test = "{0} LIKE %s ESCAPE '\\' OR (LENGTH(CAST({0} AS BLOB)) > LENGTH({0}) AND {0} REGEXP %s)"
        plain, pattern = f"%{connection.ops.prep_for_like_query(self.word)}%", _pattern(self.word)
        columns, values = zip(*map(compiler.compile, self.get_source_expressions()), strict=True)
        filled = [value for own in values for value in (*own, plain, *own, *own, *own, pattern)]
        return f"({' OR '.join(map(test.format, columns))})", filled
