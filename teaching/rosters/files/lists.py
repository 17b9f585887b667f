"""Lists without columns: usernames, addresses, or the recipients copied from a mail client."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from django.utils.translation import gettext as _

from teaching.rosters.files import limits
from teaching.rosters.files.cells import like_email, like_name, like_password, like_username, split_address, tidy
from teaching.rosters.files.delimited import usual_width
from teaching.rosters.files.headers import find_header
from teaching.rosters.files.results import Line, Table

#: Not translated, since columns are found by their headings.
HEADERS = ["Username", "E-mail", "Full name"]
_LEAD = re.compile(r"(?:to|cc|bcc|an|à|a|para):\s*|[-*•]\s+|\d{1,5}[.)]\s+", re.I)
_ENTRY = re.compile(r'((?:"[^"]{0,300}"|[^,;\t>"]+|")*+>?)\s*([,;\t]?)')
_NUMBER_WITH_COMMA = re.compile(r"\d,\d+e\+?\d+", re.I)


def is_list(sample: Sequence[Line], separator: str) -> bool:
    """Whether the separator stands between people, rather than between the cells of one person."""
    if find_header(sample) is not None:
        return False
    rows = [[cell.strip() for cell in line.cells if cell.strip()] for line in sample]
    rows = [row for row in rows if row]
    cells = [cell for row in rows for cell in row]
    if usual_width(sample) < 2 or any(_NUMBER_WITH_COMMA.fullmatch(",".join(row)) for row in rows):
        return True
    if separator == "\t" and len(rows) > 1:
        return False
    if all(map(like_email, cells)) or any("@" in cell.partition("<")[2] for cell in cells):
        return True
    if len(rows) == 1:
        addresses = [cell for cell in cells if like_email(cell)]
        if len(addresses) == 1 and addresses[0].partition("@")[0] in cells:
            return False
        return len(addresses) > 1 or not any(map(like_name, cells))
    if all(like_email(cell) or like_username(cell) or cell.isupper() for cell in cells):
        shapes = [tuple(map(like_email, row)) for row in rows]
        return 3 * max(map(shapes.count, shapes)) < 2 * len(shapes)
    return False


def to_table(text: str, notes: list[str]) -> Table:
    if max(map(text.count, ",;\t>@")) > limits.MAX_PIECES:
        raise limits.too_many_rows()
    lines = limits.bounded(_lines(text))
    note = _("Read as a plain list, in which each username or address is one person.")
    return Table(list(HEADERS), lines, [*notes, note])


def _lines(text: str) -> Iterator[Line]:
    for number, raw in enumerate(io.StringIO(text), 1):
        if line := tidy(raw):
            lead = _LEAD.match(line)
            entries = _entries(line[lead.end() :] if lead else line)
            first = next(entries, "")
            for entry in chain([first], entries):
                if len(entry) > limits.MAX_CELL_LENGTH and entry.count("@") < 2:
                    raise limits.cell_too_long(number)
                if entry is not first and like_password(entry) and not like_password(first):
                    problem = _("An entry looks like a password and was left out. Write usernames in lower case.")
                    yield Line(number, [], problem=problem)
                else:
                    yield from (Line(number, cells) for cells in _people(entry))


def _entries(line: str) -> Iterator[str]:
    if _NUMBER_WITH_COMMA.fullmatch(line):
        yield line
        return
    surname = ""
    for match in _ENTRY.finditer(line):
        entry = match[1].strip()
        if surname:
            # Outlook writes `Okafor, Ada <ada@example.org>` without quotation marks.
            if split_address(entry)[0] and not entry.startswith('"'):
                entry = f"{surname}, {entry}"
            else:
                yield surname
        surname = entry if match[2] == "," and like_name(entry) else ""
        if entry and not surname:
            yield entry


def _people(entry: str) -> list[list[str]]:
    if entry.count('"') == 2 and entry[0] == entry[-1] == '"':
        entry = entry[1:-1].strip()
    if entry.endswith(">"):
        name, address = split_address(entry)
        # An address in front of the name is somebody else, whose separator is missing.
        lost = entry.count("@") > 1 and not name and entry.lower().count(address.lower()) < 2
        return [["", entry.rstrip(">") if lost else address, name]]
    if "@" not in entry:
        return [[entry, "", ""]]
    words = entry.split()
    if all(map(like_email, words)):
        return [["", word, ""] for word in words]
    for address, rest in ((words[-1], words[:-1]), (words[0], words[1:])):
        if like_email(address) and like_name(name := " ".join(rest)):
            return [["", address.strip("()"), name]]
    return [["", entry, ""]]
