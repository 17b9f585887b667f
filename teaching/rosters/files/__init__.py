"""Roster files: turn what a teacher uploads or pastes into rows, and members into a file. No database here.

    try:
        roster = read(upload)                    # bytes of a file, or pasted text
    except Ambiguous as question:                # show question.choices, preselect question.suggested
        stored = question.table.to_json()        # keep this between the two steps, never the upload
        roster = read(Table.from_json(stored), columns={"username": 0, "email": 3})
    except Unreadable as refusal:                # str(refusal) is a translated sentence for the teacher
        ...

Each of `roster.rows` is a person, or has a `skipped` reason, or has a `problem`; `roster.people` are the first kind,
with no username or e-mail twice. Show `roster.notes` and `roster.ignored`: they hold every guess that was made.
`roster.table` lets a teacher correct a guess in the same way as answering `Ambiguous`.

`to_csv` and `to_xlsx` take `Member`s (or anything with the same attributes) and `read` gives their values back.
"""

from teaching.rosters.files.export import Member, to_csv, to_xlsx
from teaching.rosters.files.limits import MAX_BYTES, MAX_ROWS
from teaching.rosters.files.reader import read
from teaching.rosters.files.results import FIELDS, Ambiguous, ColumnChoice, Roster, Row, Table, Unreadable

__all__ = [
    "FIELDS",
    "MAX_BYTES",
    "MAX_ROWS",
    "Ambiguous",
    "ColumnChoice",
    "Member",
    "Roster",
    "Row",
    "Table",
    "Unreadable",
    "read",
    "to_csv",
    "to_xlsx",
]
