from collections.abc import Iterable

from django.db.models import Q


def containing(word: str, columns: Iterable[str]) -> Q:
    """Any of the columns holds the word. SQLite, and PostgreSQL under the C locale, ignore case in ASCII only."""
    spellings = {word} if word.isascii() else {word, word.lower(), word.upper(), word.capitalize()}
    return Q(*((f"{column}__icontains", one) for column in columns for one in sorted(spellings)), _connector=Q.OR)
