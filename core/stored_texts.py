"""Translating sentences that were written in English, as a worker's are, at the moment when they are shown.

A sentence is recognised by the message that it was made from, so it must be marked: with `gettext` where no request is
being answered, or else with `gettext_noop`. What matches no message, such as the cluster's own words, stays as it is.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from django.apps import apps
from django.utils.translation import get_language, gettext, ngettext

from core.languages import ENGLISH

_PLACEHOLDER = re.compile(r"(%(?:\(\w+\))?[sd])")
_SENTENCE = re.compile(r"[^a-z].*([.?]|[.:] %(\(\w+\))?s)")
_MIN_LETTERS = 7  # with fewer, a message would match other people's sentences
_TELLING_LETTERS = 20  # with fewer, its values must look like ours too
_MAX_LENGTH = 1200  # none of ours is longer, and each sentence of a text costs a level of recursion


@dataclass(frozen=True)
class KnownSentence:
    forms: list[str]  # the message, and its plural if it has one
    words: list[str]  # of one form, around the placeholders
    placeholders: list[str]
    longest: str  # of the words

    def find_in(self, text: str) -> re.Match[str] | None:
        """Outside backticks. The groups are atomic, so that no text can make the search slow."""
        first, *rest = [re.escape(words) for words in self.words[:-1]] + [re.escape(self.words[-1]) + r"(?= |$)"]
        values = [r"\S+?" if not first else ".+?", *[".+?"] * len(rest)]
        if not self.words[-1]:
            rest[-1] = "$"
        pattern = first + "".join(f"(?>({value}){words})" for value, words in zip(values, rest, strict=False))
        found = re.finditer(rf"(?:^|(?<=[.:?] )){pattern}", text)
        return next((one for one in found if text.count("`", 0, one.start()) % 2 == 0 and self._fits(one)), None)

    def _fits(self, found: re.Match[str]) -> bool:
        """Many a sentence begins like "This must be %s.", and would come out half in English."""
        return _letters(self.words) >= _TELLING_LETTERS or not any(
            " " in value and not re.search("[`“]", value) and not words.endswith(("`", "“", ": ", ". "))
            for words, value in zip(self.words, found.groups(), strict=False)
        )

    def filled(self, values: tuple[str, ...]) -> str:
        """A value in quotation marks or backticks is somebody's own. Any other may be a word or sentence of ours."""
        own = [words.endswith(("`", "“")) for words in self.words]
        given = [value if is_own else _value(value) for value, is_own in zip(values, own, strict=False)]
        pairs = list(zip(self.placeholders, given, strict=True))
        named, unnamed = dict(pairs), (value for name, value in pairs if "(" not in name)
        count = 1 if _PLACEHOLDER.split(self.forms[0].replace("%%", "%"))[::2] == self.words else 2
        count = next((int(value) for value in values if count > 1 and re.fullmatch("[02-9]|[0-9]{2,9}", value)), count)
        message = ngettext(self.forms[0], self.forms[1], count) if self.forms[1:] else gettext(self.forms[0])
        return _PLACEHOLDER.sub(
            lambda one: named.get(one[0], "") if "(" in one[0] else next(unnamed, ""), message.replace("%%", "%")
        )


def translated(text: str) -> str:
    language = get_language() or ENGLISH
    return text if language == ENGLISH or not 0 < len(text) <= _MAX_LENGTH else _translated(text, language)


@lru_cache(2048)
def _translated(text: str, language: str) -> str:
    for sentence in [one for one in _sentences() if one.longest in text]:
        if found := sentence.find_in(text):
            before, after = text[: found.start()], text[found.end() + 1 :]
            parts = (translated(before.removesuffix(" ")), sentence.filled(found.groups()), translated(after))
            return " ".join(filter(None, parts))
    return text


def _value(text: str) -> str:
    """One in lower case may be a name, as of a workspace `storage`."""
    return translated(text) if text.endswith((".", "?")) else text if text.islower() else gettext(text)


def _letters(words: list[str]) -> int:
    return sum(map(str.isalpha, "".join(words)))


@cache
def _sentences() -> list[KnownSentence]:
    """The longest first, since one may hold another."""
    found = []
    for forms in _messages():
        for form in filter(_SENTENCE.fullmatch, forms):
            pieces = _PLACEHOLDER.split(form.replace("%%", "%"))
            if _letters(pieces[::2]) >= _MIN_LETTERS:
                found.append(KnownSentence(forms, pieces[::2], pieces[1::2], max(pieces[::2], key=len)))
    return sorted(found, key=lambda sentence: -sum(map(len, sentence.words)))


def _messages() -> Iterator[list[str]]:
    """Every shipped catalogue has them all. Python's reader of such a file drops the English plurals."""
    for path in sorted(Path(apps.get_app_config("portal").path).glob("locale/*/LC_MESSAGES/django.mo"))[:1]:
        data = path.read_bytes()
        order = "<" if data.startswith(b"\xde") else ">"
        count, table = struct.unpack_from(f"{order}2I", data, 8)
        for length, start in struct.iter_unpack(f"{order}2I", data[table : table + 8 * count]):
            yield data[start : start + length].decode().split("\0")
