"""From bytes to text, in the encoding that the teacher names or else the one that a library guesses."""

import codecs
import re

from django.utils.translation import gettext as _

from core import text as texts
from teaching.rosters.files.results import Unreadable

_BINARY = re.compile("[\x00-\x08\x0e-\x19]")
_WEB_NAMES = {"windows-874": "cp874", "shift_jis": "cp932", "euc-kr": "cp949"}  # guesses that Python names otherwise
_NO_CHARACTER_SETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7")  # slow, or yield no text


def decode(data: bytes, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text, and a note if its encoding is not plainly Unicode."""
    try:
        text, name = (data.decode(_codec(encoding)), encoding) if encoding else texts.decode(data)
    except UnicodeDecodeError as error:
        if encoding or error.encoding.startswith("utf"):
            message = _('The file is not valid %s text. Choose its encoding, or save it again as "CSV UTF-8".')
            raise Unreadable(message % (encoding or error.encoding)) from None
        text, name = texts.decode(data, "replace")  # the preview shows what is wrong, and names the guess
    text = text.rstrip("\x00")
    if stray := _BINARY.search(text):
        if len(_BINARY.findall(text, 0, 2000)) > 2:
            raise _not_text()
        raise Unreadable(
            _("Line %(line)d has an invisible control character. Type that line again, or export the list anew.")
            % {"line": len(text[: stray.end()].splitlines())}
        )
    if encoding:
        return text, [_("The file was read as %s, as you chose.") % name]
    guessed = _(
        "The file does not state its encoding and was read as %s. "
        "If names look wrong, send it again and choose another encoding."
    )
    return text, [] if name.startswith("utf-") else [guessed % name]


def _not_text() -> Unreadable:
    return Unreadable(
        _(
            "This is neither a text file nor a workbook. Upload a CSV, TSV, XLSX, XLS or ODS file. "
            "If it is text after all, choose its encoding, such as UTF-16."
        )
    )


def _codec(label: str) -> str:
    try:
        name = codecs.lookup(_WEB_NAMES.get(label.lower(), label)).name
        "".encode(name)  # refuses codecs that are not for text
    except (LookupError, ValueError):
        name = ""
    if not name or name in _NO_CHARACTER_SETS:
        message = _("`%s` is not an encoding. Try `windows-1252`, `macintosh`, `cp850` or `utf-16le`.")
        raise Unreadable(message % texts.printable(label, 40))
    return name
