"""The child process that reads a workbook with calamine; see `core.child_process`.

It reads a line of limits and then the file. It writes one `[kind, value]` a line: for a zip archive `parts` and
`remarks`, then `titles`, and for each of those sheets its `row`s and an `end`. `refused` says why it stops early.

Calamine gives a cell's value, and not its format or its error. So the cells whose looks matter, such as 246 shown as
`00246`, are turned into text in a copy of the archive, and calamine reads that.
"""

import codecs
import datetime
import io
import json
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from html import escape
from typing import IO, Any
from xml.parsers import expat

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

codecs.lookup("cp437")  # zipfile would load it later, when no file can be opened

_PIECE = 2**20
_PADDING = re.compile(r'(?:"([^"]*)"|\\(.))?(0+)')
_REMARKS = {
    "hidden rows": (
        re.compile(rb'<row [^<>]{0,300}hidden="(?:1|true)"'),
        re.compile(rb'<table:table-row [^<>]{0,300}visibility="(?:collapse|filter)"'),
    ),
    "uncalculated": (re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>"),),
}
_XLSX_ERROR = re.compile(rb""" t=["']e["'](?=[^<>]{0,200}><)""")
_XLSX_NUMBER = re.compile(
    rb"""( s=["'](\d{1,9})["'][^<>]{0,200}>(?:<(?:\w+:)?f\b[^<>]*+>(?:[^<>]*+</(?:\w+:)?f>)?)?\s*+<(?:\w+:)?v>)"""
    rb"(\d{1,15})(?:\.0+)?(?=<)"
)
_XLSX_TYPE = re.compile(rb""" t=["'](\w+)["']""")
_ODS_PADDED = re.compile(
    rb'office:value-type="float" office:value="(\d{1,15})"(?=[^<>]{0,200}>\s*<text:p>[^\d<\s]{0,20}0*\1</text:p>)'
)
_ODS_ERROR = re.compile(rb'office:string-value="" calcext:value-type="error"')


class _Stop(Exception):
    """Its argument is the reason, for which the parent has the words."""


def _say(kind: str, value: object = None) -> None:
    sys.stdout.buffer.write(json.dumps([kind, value], ensure_ascii=False).encode(errors="replace") + b"\n")


def _attributes(archive: zipfile.ZipFile, part: str, visit: Callable[[str, dict[str, str]], None]) -> None:
    if part in archive.namelist():
        parser = expat.ParserCreate()
        parser.StartElementHandler = lambda tag, attributes: visit(tag.rpartition(":")[2], attributes)
        with archive.open(part) as stream:
            for piece in _pieces(stream):
                parser.Parse(piece)


def _pieces(stream: IO[bytes]) -> Iterator[bytes]:
    """A part in pieces that end with a row, where there is one near."""
    rest = b""
    while piece := rest + stream.read(_PIECE):
        if b"<!ENTITY" in piece:
            raise _Stop("damaged")
        cut = piece.rfind(b"row>") + 4 if b"row>" in piece[-_PIECE:] else len(piece)
        yield piece[:cut]
        rest = piece[cut:]


def _paddings(archive: zipfile.ZipFile) -> dict[int, tuple[bytes, int]]:
    """The prefix and the number of digits of each style with a format like `00000` or `"s"000000`."""
    formats: dict[str, tuple[bytes, int]] = {}
    styles: list[tuple[bytes, int] | None] = []

    def visit(tag: str, attributes: dict[str, str]) -> None:
        if tag == "xf":
            styles.append(formats.get(attributes.get("numFmtId", "")))
        elif tag == "cellXfs":  # those before it are named styles, to which no cell refers
            styles.clear()
        elif tag == "numFmt" and (match := _PADDING.fullmatch(attributes["formatCode"][:100].partition(";")[0])):
            formats[attributes["numFmtId"]] = escape(match[1] or match[2] or "").encode(), len(match[3])

    _attributes(archive, "xl/styles.xml", visit)
    return {number: padding for number, padding in enumerate(styles) if padding}


def _padded(piece: bytes, paddings: dict[int, tuple[bytes, int]]) -> bytes:
    output, done = bytearray(), 0
    for match in _XLSX_NUMBER.finditer(piece):
        if padding := paddings.get(int(match[2])):
            start = max(piece.rfind(b"<", done, match.start()), done)
            tag, _, inside = piece[start : match.end(1)].partition(b">")
            if _XLSX_TYPE.findall(tag) in ([], [b"n"]):
                text = padding[0] + match[3].zfill(padding[1])
                output += piece[done:start] + _XLSX_TYPE.sub(b"", tag) + b' t="str">' + inside + text
                done = match.end()
    return bytes(output) + piece[done:]


def _front_sheet(archive: zipfile.ZipFile) -> int | str:
    """The number or the title of the sheet that was in front when the file was saved."""
    if "settings.xml" in archive.namelist():
        with archive.open("settings.xml") as stream:
            match = re.search(rb'"ActiveTable"[^<>]{0,100}>([^<]*)', stream.read(_PIECE))
        return match[1].decode() if match else 0
    tabs: list[int] = []

    def visit(tag: str, attributes: dict[str, str]) -> None:
        if tag == "workbookView":
            tabs.append(int(attributes.get("activeTab", 0)))

    _attributes(archive, "xl/workbook.xml", visit)
    return tabs[0] if tabs else 0


def _check(archive: zipfile.ZipFile, limits: dict[str, int]) -> None:
    parts = archive.infolist()
    if len(parts) > limits["parts"]:
        raise _Stop("unpacked")
    _say("parts", [name[:200] for name in archive.namelist()])
    if sum(part.file_size for part in parts) > limits["unpacked"]:  # zipfile unpacks no more than is declared
        raise _Stop("unpacked")
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise _Stop("damaged")
    if "META-INF/manifest.xml" in archive.namelist():
        with archive.open("META-INF/manifest.xml") as stream:
            manifest = stream.read(_PIECE)
        if b":encryption-data" in manifest:
            raise _Stop("password")
        if b"opendocument.text" in manifest and b"opendocument.spreadsheet" not in manifest:
            raise _Stop("document")


def _as_shown(archive: zipfile.ZipFile) -> io.BytesIO:
    """A copy in which padded numbers and errors are text."""
    paddings, remarks, output = _paddings(archive), set(), io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for name in dict.fromkeys(archive.namelist()):
            with archive.open(name) as source, copy.open(name, "w") as target:
                for piece in _pieces(source):
                    if name == "content.xml":
                        piece = _ODS_PADDED.sub(b'office:value-type="string"', _ODS_ERROR.sub(b"", piece))
                    elif name.startswith("xl/worksheets/"):
                        piece = _XLSX_ERROR.sub(b' t="str"', _padded(piece, paddings) if paddings else piece)
                    remarks |= {remark for remark, signs in _REMARKS.items() if any(s.search(piece) for s in signs)}
                    target.write(piece)
    _say("remarks", sorted(remarks))
    output.seek(0)
    return output


def _open(data: bytes, limits: dict[str, int]) -> tuple[CalamineWorkbook, int | str]:
    if not data.startswith(b"PK"):
        return CalamineWorkbook.from_filelike(io.BytesIO(data)), 0
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check(archive, limits)
        return CalamineWorkbook.from_filelike(_as_shown(archive)), _front_sheet(archive)


def _text(value: Any) -> str:
    if isinstance(value, datetime.date):
        return value.strftime("%Y-%m-%d")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) >= 1e15:  # Excel keeps 15 digits; the rest of such an ID is lost.
        return f"{value:.5E}"
    return str(int(value) if value == int(value) else value)


def _say_rows(sheet: CalamineSheet, limits: dict[str, int]) -> None:
    """The rows that hold something. The cells and characters that they use up are taken off `limits`."""
    if not sheet.start:
        return
    margin, filled = [""] * sheet.start[1], 0
    for number, values in enumerate(sheet.iter_rows(), 1):
        if values.count("") == len(values):
            continue
        empty = next(count for count, value in enumerate(reversed(values)) if value != "")
        cells = margin + [value if type(value) is str else _text(value) for value in values[: len(values) - empty]]
        if not (text := "".join(cells)).strip():
            continue
        filled += 1
        limits["cells"] -= len(cells)
        limits["characters"] -= len(text)
        if filled > limits["rows"]:
            raise _Stop("rows")
        if limits["cells"] < 0 or limits["characters"] < 0 or number > limits["last_row"]:
            raise _Stop("size")
        _say("row", [number, cells])


def _read() -> None:
    limits = json.loads(sys.stdin.buffer.readline())
    book, front = _open(sys.stdin.buffer.read(), limits)
    sheets = sorted(enumerate(book.sheets_metadata), key=lambda one: front not in (one[0], escape(one[1].name, False)))
    wanted = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    titles = {number: sheet.name for number, sheet in sheets if (sheet.typ, sheet.visible) == wanted}
    if len(titles) > limits["parts"]:
        raise _Stop("size")
    _say("titles", [title[:100] for title in titles.values()])
    for number in titles:
        sys.stdout.buffer.flush()  # The next sheet may end this process, and may not be needed.
        _say_rows(book.get_sheet_by_index(number), limits)
        _say("end")


def main() -> None:
    try:
        _read()
    except _Stop as stop:
        _say("refused", stop.args[0])
    except PasswordError:
        _say("refused", "password")
    except CalamineError as error:  # Its class says no more than this.
        signs = {"limit exceeded": "size", "overflow": "size", "Cannot detect": "unopened"}
        _say("refused", next((reason for sign, reason in signs.items() if sign in str(error)), "damaged"))
    except MemoryError:
        _say("refused", "size")
