"""From bytes to text.

General detectors need running prose and go wrong on a handful of names. So the Latin code pages are told apart here,
by which one spells believable names, and charset-normalizer is asked only about other scripts.
"""

import codecs
import re
from itertools import islice, pairwise

from charset_normalizer import from_bytes
from django.utils.translation import gettext as _

from . import limits
from .cells import fold
from .results import Unreadable

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WESTERN = "áéíóúñüï àèéìíòóùï àâçéèêëîïôöûüù äöüßéë åæøéüäö áàâãçéêíóôõú šžáíéäõü"
_CENTRAL = "ąćęłńóśźż áäčďéěíľňóôřšťúůýž áéíóöőúüű ăâîşţ čćđšž äöüß"
#: Each code page with its name and the accented letters of each language written in it; the likeliest comes first.
_LATIN = {
    "cp1252": ("Windows-1252", _WESTERN),
    "mac_roman": ("Mac Roman", _WESTERN),
    "cp1250": ("Windows-1250", _CENTRAL),
    "cp850": ("DOS 850", _WESTERN),
    "cp1254": ("Windows-1254", "çğıi̇öşüâîû"),
    "iso8859_2": ("ISO 8859-2", _CENTRAL),
    "iso8859_15": ("ISO 8859-15", _WESTERN),
    "cp1257": ("Windows-1257", "ąčęėįšųūž āčēģīķļņšūž õäöüšž"),
}
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "koi8_r", "gb18030", "cp932", "cp949", "big5"]
_WORD = re.compile(rb"[A-Za-z\x80-\xff]{1,60}")
_BINARY = re.compile("[\x00-\x08\x0e-\x19]")


def decode(data: bytes, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text, and a note if the encoding is a guess."""
    notes = []
    encoding = encoding or next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if not encoding and (encoding := _unmarked_utf16(data)):
        notes.append(_guessed("UTF-16"))
    try:
        text = data.decode(encoding or "utf-8")
    except (UnicodeError, LookupError):
        if encoding:
            raise Unreadable(
                _('The file is not valid %(encoding)s text. Save it again as "CSV UTF-8".') % {"encoding": encoding}
            ) from None
        if b"\x00" in data:
            raise _not_text() from None
        text, name = _legacy(data.removeprefix(codecs.BOM_UTF8))
        notes.append(_guessed(name))
    text = text.rstrip("\x00")
    if stray := _BINARY.search(text):
        if len(_BINARY.findall(text, 0, 2000)) > 2:
            raise _not_text()
        raise Unreadable(
            _("Line %(line)d has an invisible control character. Type that line again, or export the list anew.")
            % {"line": len(text[: stray.end()].splitlines())}
        )
    return text, notes


def _not_text() -> Unreadable:
    return Unreadable(_("This is neither a text file nor an Excel workbook. Upload a CSV, TSV or XLSX file."))


def _guessed(name: str) -> str:
    return _(
        "The file does not state its encoding and was read as %(encoding)s. "
        'If names look wrong, save it as "CSV UTF-8" and upload it again.'
    ) % {"encoding": name}


def _unmarked_utf16(data: bytes) -> str | None:
    start = data[:4000].rstrip(b"\x00")
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) * 10 <= len(start):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _legacy(data: bytes) -> tuple[str, str]:
    lines = data.rstrip(b",;\t \r\n").splitlines(keepends=True)
    if len(lines) > limits.MAX_PIECES:
        raise limits.too_many_rows()
    lines[-1] += data[sum(map(len, lines)) :]
    sample = b"\n".join(islice((line[:2000] for line in lines if not _is_utf8(line)), 300))
    sample = sample if not sample.isascii() else data[:200_000]
    words = _WORD.findall(sample)
    accented = list(dict.fromkeys(word for word in words if not word.isascii()))[:500]
    foreign = [word for word in accented if 3 * sum(byte > 127 for byte in word) > 2 * len(word) > 2]
    if 2 * len(foreign) > len(accented):
        match = from_bytes(b" ".join(foreign), cp_isolation=_OTHER_SCRIPTS, preemptive_behaviour=False).best()
        if match:
            return data.decode(match.encoding, "replace"), match.encoding
    plain = b" ".join(word for word in words[:5000] if word.isascii()).decode().lower()
    best = min(_LATIN, key=lambda page: sum(_oddness(word, page, plain) for word in accented) + (page != "cp1252") / 2)
    # Lines added in another editor can be UTF-8 in a file that otherwise is not.
    return "".join(line.decode("utf-8" if _is_utf8(line) else best, "replace") for line in lines), _LATIN[best][0]


def _is_utf8(line: bytes) -> bool:
    return line.isascii() or "\ufffd" not in line.decode("utf-8", "replace")


def _oddness(raw: bytes, page: str, plain: str) -> int:
    """How unlike a name a word is in this code page. A spelling that an address in the file repeats counts for it."""
    word = raw.decode(page, "replace")
    marked = [letter for letter in word if not letter.isascii() and letter not in "’–\xa0"]
    score = min(
        sum(2 if letter.isalpha() else 4 for letter in marked if letter.lower() not in language)
        for language in _LATIN[page][1].split()
    )
    score += word[:-1].count("ý")  # Czech has it at the end of a name; elsewhere it is a Turkish dotless i.
    for before, after in pairwise(word):
        if not (before + after).isascii():
            score += 3 * (before.islower() and before != "ß" and after.isupper())
    if len(word) > 2 and word[-1].islower() and word[-1] != "ß" and word[:2].isalpha() and word[1].isupper():
        score += 3
    if not word[0].isascii() and not word[0].isupper() and word[0] != "\xa0":
        score += 1
    if len(word) > 2 and word.isalpha() and fold(word) in plain:
        score -= 2
    return score
