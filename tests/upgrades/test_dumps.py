"""The database of each version so far migrates to this one, and loses nothing on the way."""

import json

import pytest
from django.db.migrations.loader import MigrationLoader

from portal import __version__
from tests.upgrades.database import DUMPS

# What a migration drops, moves or rewrites on purpose, as "table" or "table.column". Give it a test of its own.
CHANGED = set()


def test_this_version_has_a_dump():
    assert (DUMPS / f"{__version__}.sql").exists(), "Run `make dump`."


@pytest.mark.parametrize("dump", sorted(DUMPS.glob("*.sql")), ids=lambda file: file.stem)
def test_a_dump_migrates_whole(database, run, dump):
    database.load(dump)
    before = database.rows()
    assert [table for table, rows in before.items() if not rows] == []

    run("migrate")
    after = database.rows()
    applied = {(row["app"], row["name"]) for row in after["django_migrations"]}
    assert applied == MigrationLoader(None).graph.nodes.keys()
    for table in before.keys() - CHANGED:
        for row in before[table]:
            kept = {column: value for column, value in row.items() if f"{table}.{column}" not in CHANGED}
            assert any(kept.items() <= found.items() for found in after[table]), f"{table} lost {row}"

    # Today's models can read every row, which they could not if an old migration had been edited.
    read = json.loads(run("dumpdata", "--all"))
    without_model = ("django_migrations", "auth_group_permissions")
    without_model += ("assignments_assignmentbudget_examiners", "assignments_team_invitations")
    assert len(read) == sum(len(rows) for table, rows in after.items() if table not in without_model)
