"""From a table and its columns to rows: each line becomes a person, a reason to skip it, or a problem."""

import re
from collections.abc import Mapping
from dataclasses import replace

from django.utils.translation import gettext as _

from core.text import printable
from teaching.rosters.files import cells
from teaching.rosters.files.columns import is_crownlabs
from teaching.rosters.files.headers import ALSO_USERNAMES, ROLES, is_export, meaning
from teaching.rosters.files.limits import MAX_VALUE_LENGTH
from teaching.rosters.files.results import Line, Row, Table, quoted
from teaching.rosters.files.standing import teaches

_TEXT_FORMULA = re.compile(r'="([^"]*)"|\'(\d+)')
_CANVAS_PREVIEW = re.compile("[0-9a-f]{40}")
_NO_VALUE = {"-", "--", "–", "—", "n/a"}


class People:
    """Reads lines in order, and remembers whom it has seen."""

    def __init__(self, table: Table, columns: Mapping[str, int], matricola_prefix: str) -> None:
        meanings = [meaning(header) for header in table.headers]
        self.columns = columns
        # A line with a value in one of these is somebody, even if the columns in use are empty.
        self.may_identify = [at for at, header in enumerate(table.headers) if meanings[at] or not header]
        self.own_export = is_export(table.headers)
        self.role_at = meanings.index("role") if "role" in meanings else None
        self.member_roles: list[str] = []
        self.crownlabs = is_crownlabs(table)
        self.canvas = "sisloginid" in map(cells.fold, table.headers)
        self.last_first = "full_name" in columns and meanings[columns["full_name"]] == "last_first"
        usernames = table.values(columns["username"]) if "username" in columns else []
        by_matricola = self.crownlabs and "username" in columns and meanings[columns["username"]] == "matricola"
        self.prefix = matricola_prefix if by_matricola else ""
        self.hash_marks = "end_of_line" in meanings or cells.mostly(lambda cell: cell.startswith("#"), usernames)
        # A capitalised word alone among logins and addresses is more likely a title or a first name.
        filled = [line.cell(columns.get("username", 0)) for line in table.lines if line.cells]
        self.doubt_words = not self.own_export and not cells.mostly(_is_word, filled)
        # Above other lines, `user` is more often a heading than a person. Its row keeps the name, for a sync.
        first, *below = table.lines
        alone = [cell for cell in first.cells if cell]
        is_heading = len(alone) == 1 and alone[0] in ALSO_USERNAMES and below and below[0].number > first.number
        self.heading = first if is_heading else None
        self.by_username: dict[str, Row] = {}
        self.by_email: dict[str, Row] = {}

    def read(self, line: Line) -> Row:
        if not line.cells:
            return Row(line.number, skipped=line.skipped, problem=line.problem)
        raw = {field: line.cell(position) for field, position in self.columns.items()}
        row = self._row(line, raw)
        if not any(raw.values()) and not any(map(line.cell, self.may_identify)):
            return Row(line.number, skipped=_("No name, username or address on this line."))
        if line is self.heading:
            return replace(row, skipped=_("Read as a heading. If it is a username, move it further down."))
        if line.skipped:
            return replace(_printable(row), skipped=line.skipped, left=True)
        if self._is_preview_account(row):
            return replace(row, skipped=_("The learning platform's test student."))
        if problem := _damage(raw, exported=bool(row.role)) or self._fault(row, raw):
            return replace(_printable(row), problem=problem)
        if self.role_at is not None and (role := line.cell(self.role_at)):
            if teaches(role):
                row = replace(row, staff=printable(role, 40))
            elif not row.role:
                self.member_roles.append(role)
        return self._once(row)

    def notes(self, rows: list[Row]) -> list[str]:
        notes = []
        if self.prefix:
            notes.append(
                _("A six-digit MATRICOLA becomes a username with “%(prefix)s” in front.") % {"prefix": self.prefix}
            )
        if "full_name" in self.columns and not self.canvas and any(row.last_name for row in rows):
            notes.append(_("Whole names were split into a first and a last name."))
        if self.member_roles:
            notes.append(_("People with the role %s become members.") % quoted(self.member_roles))
        if any(row.username and row.username == row.email for row in rows):
            notes.append(_("A username that is an e-mail address also stands for the owner of that address."))
        if meaning(word := rows[0].username or "") and not rows[0].skipped:
            notes.append(_("“%s” at the top was read as a username. If it is a heading, remove it.") % word)
        return notes

    def _row(self, line: Line, raw: Mapping[str, str]) -> Row:
        username, address = raw.get("username", ""), raw.get("email", "")
        first, last, whole = (raw.get(field, "") for field in ("first_name", "last_name", "full_name"))
        shown_name, address = cells.split_address("" if address.lower() in _NO_VALUE else address)
        if not self.own_export and (match := _TEXT_FORMULA.fullmatch(username)):
            username = match[1] or match[2] or ""
        if not self.own_export:
            username = "" if username.lower() in _NO_VALUE else username
            username = username.removeprefix("#") if self.hash_marks else username
            first, last = (" ".join(name.split()) for name in (first, last))
        if is_login := not (self.own_export or address) and "@" in username and cells.is_valid_email(username):
            address = username
        if self.crownlabs:
            last = last.replace("(*)", "").strip()
        if self.prefix and re.fullmatch("[0-9]{6}", username):
            username = self.prefix + username
        if not first and not last:
            first, last = cells.split_name(" ".join((whole or shown_name).split()), last_first=self.last_first)
        role = line.cell(self.role_at).lower() if self.own_export and self.role_at is not None else None
        username, address, role = username.lower(), address.lower(), role if role in ROLES else None
        return Row(
            line.number, username or None, address or None, first or None, last or None, role, email_is_login=is_login
        )

    def _is_preview_account(self, row: Row) -> bool:
        username = row.username or ""
        if self.canvas:
            unnamed = not username and (row.first_name, row.last_name) == ("Test", "Student")
            return unnamed or bool(_CANVAS_PREVIEW.fullmatch(username))
        return not self.own_export and username.endswith("_previewuser")

    def _fault(self, row: Row, raw: Mapping[str, str]) -> str | None:
        if not row.username and not row.email:
            return _("This line has neither a username nor an e-mail address. Add one of them.")
        if row.email and not cells.is_valid_email(row.email):
            return _("“%(value)s” is not an e-mail address.") % {"value": raw.get("email", row.email)}
        # An export holds usernames that exist, whatever signs they have.
        exported = row.role and len(raw.get("username", "").split()) == 1
        if row.username and not exported and not cells.is_valid_username(row.username):
            return _("“%(value)s” is not a username. Give one username or address for each person.") % {
                "value": raw["username"]
            }
        alone = not (row.email or row.first_name or row.last_name)
        if alone and self.doubt_words and _is_word(raw["username"]):
            return _("“%(value)s” looks like a name or a title. If it is a username, write it in lower case.") % {
                "value": raw["username"]
            }
        return None

    def _once(self, row: Row) -> Row:
        earlier = self.by_username.get(row.username or "")
        # Two members can share an address; in an export their usernames tell them apart.
        if not earlier and not (row.role and row.username):
            earlier = self.by_email.get(row.email or "")
        if not earlier:
            if row.username:
                self.by_username[row.username] = row
            if row.email:
                self.by_email[row.email] = row
            return row
        where = {"line": earlier.line}
        if row.username and earlier.username and row.username != earlier.username:
            return replace(row, problem=_("Line %(line)d has the same address with another username.") % where)
        if row.email and earlier.email and row.email != earlier.email:
            return replace(row, problem=_("Line %(line)d has the same username with another address.") % where)
        if row.role and earlier.role and row.role != earlier.role:
            return replace(row, problem=_("Line %(line)d has the same person with another role.") % where)
        if row.username:
            self.by_username.setdefault(row.username, replace(row, line=earlier.line))
        if row.email:
            self.by_email.setdefault(row.email, replace(row, line=earlier.line))
        return replace(row, skipped=_("Already on line %(line)d.") % where)


def _is_word(cell: str) -> bool:
    return cell.isalpha() and cell.istitle()


def _damage(raw: Mapping[str, str], *, exported: bool) -> str | None:
    """What a spreadsheet or a stray quotation mark did to the cells."""
    for field, value in raw.items():
        if len(value) > MAX_VALUE_LENGTH:
            return _("A value on this line is longer than %(limit)d characters.") % {"limit": MAX_VALUE_LENGTH}
        if cells.CONTROL.search(" ".join(value.split())) or ("\n" in value and "@" in value):
            return _("A value on this line has a line break or a control character in it. Type it again.")
        if field in ("username", "email") and cells.FORMULA_ERROR.fullmatch(value):
            return _("“%(value)s” is a spreadsheet's error, not a value. Correct the cell.") % {"value": value}
    username = raw.get("username", "")
    patterns = [cells.ROUNDED] if exported else [cells.ROUNDED, cells.FORMATTED_NUMBER, cells.DATE]
    if any(pattern.fullmatch(username) for pattern in patterns):
        return _(
            "“%(value)s” is an ID that a spreadsheet has turned into a number or a date. "
            "Upload the original export, or format the column as text and enter the ID again."
        ) % {"value": username}
    return None


def _printable(row: Row) -> Row:
    """A faulty row that can still be shown and stored."""
    values = (row.username, row.email, row.first_name, row.last_name)
    username, email, first, last = (value and cells.CONTROL.sub(" ", value[:MAX_VALUE_LENGTH]) for value in values)
    return Row(row.line, username, email, first, last)
