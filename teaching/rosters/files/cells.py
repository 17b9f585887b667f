"""What one cell looks like: an address, a username, a name, a password, or something a spreadsheet damaged."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from teaching.rosters.files.limits import MAX_VALUE_LENGTH

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\u00ad\u202a\u202b\u202c\u202d\u202e\x1a"))
_PLAIN_LETTERS = str.maketrans({"ß": "ss", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_ADDRESS = re.compile(r"[^\s@<>,;]+@[^\s@<>,;]+")
_USERNAME = re.compile(r"[\w.@+'-]*\w[\w.@+'-]*")
_NAME = re.compile(r"[^\W\d_](?:[^\W\d_]|[ .,'’()*-])*")
_PARTICLES = {"van", "von", "de", "del", "della", "der", "den", "di", "da", "dos", "du", "la", "le", "ten", "ter", "al"}

CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
ROUNDED = re.compile(r"\d([.,]\d+)?e\+\d+|\d[.,]\d+e\d+", re.I)
FORMATTED_NUMBER = re.compile(r"\d+([.,' ]\d+)+")
DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?|\d\d?[/.-]\d\d?[/.-]\d{2,4}|\d\d?-[A-Z][a-z]{2}")
#: A database's own key, which nobody signs in with.
OPAQUE_ID = re.compile(r"\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?|[0-9a-f]{24,}", re.I)
FORMULA_ERROR = re.compile(r"#(N/A|N/D|NV|NULL!|DIV/0!|NUM!|[A-Z¡¿]{3,}[!?]|#+)")


def tidy(cell: str) -> str:
    """Without outer spaces and invisible marks, and with accents composed."""
    if not cell.isascii() or "\x1a" in cell:
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
    return cell.strip()


def fold(text: str) -> str:
    """Only letters and digits, in lower case and without accents: for comparing spellings."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.lower().translate(_PLAIN_LETTERS))))


def split_address(cell: str) -> tuple[str, str]:
    """The name (if any) and the address in `Ada Okafor <ada@example.org>` or `mailto:ada@example.org`."""
    name = ""
    if cell.endswith(">") and "<" in cell:
        name, _, cell = cell[:-1].rpartition("<")
        name = name.strip()
        if len(name) > 1 and name[0] == name[-1] and name[0] in "\"'":
            name = name[1:-1].replace('\\"', '"').strip()
    cell = cell.strip()
    return "" if "@" in name else name, cell[7:] if cell.lower().startswith("mailto:") else cell


def split_name(name: str, *, last_first: bool = False) -> tuple[str, str]:
    """First and last name, from `Berg, Zoë`, `Zoë van der Berg` or `ROSSI Maria`."""
    if "," in name:
        last, _, first = name.partition(",")
        return first.strip(), last.strip()
    words = name.split()
    if len(words) < 2:
        return name, ""
    capitals = [word for word in words if word.isupper() and len(word.replace(".", "")) > 2]
    if 0 < len(capitals) < len(words) and not name.isupper():
        return " ".join(word for word in words if word not in capitals), " ".join(capitals)
    if last_first:
        return words[-1], " ".join(words[:-1])
    cut = next((at for at, word in enumerate(words) if at and word.lower() in _PARTICLES), len(words) - 1)
    return " ".join(words[:cut]), " ".join(words[cut:])


def is_valid_email(address: str) -> bool:
    try:
        validate_email(address)
    except ValidationError:
        return False
    return True


def is_valid_username(cell: str) -> bool:
    return len(cell) <= MAX_VALUE_LENGTH and bool(_USERNAME.fullmatch(cell))


def like_email(cell: str) -> bool:
    return "@" in cell and bool(_ADDRESS.fullmatch(split_address(cell)[1]))


def like_name(cell: str) -> bool:
    """`Ada`, `van der Berg` and `李`, but not `aokafor`."""
    return bool(_NAME.fullmatch(cell)) and (" " in cell or not cell.islower())


def like_username(cell: str) -> bool:
    cell = cell.removeprefix("#")
    if cell.isdigit():
        return len(cell) >= 4
    if "@" in cell or like_name(cell) or DATE.fullmatch(cell) or FORMATTED_NUMBER.fullmatch(cell):
        return False
    return is_valid_username(cell)


def like_password(cell: str) -> bool:
    mixed_case = cell != cell.lower() and cell != cell.upper()
    marked = any(character.isdigit() or character in "!$%&?=^~" for character in cell)
    return len(cell) >= 6 and " " not in cell and mixed_case and marked and not like_email(cell)


def mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    return 2 * sum(1 for cell in cells if test(cell)) > len(cells)
