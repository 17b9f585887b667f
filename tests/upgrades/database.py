"""A PostgreSQL server that dumps are written from and loaded into."""

import subprocess
from pathlib import Path

import psycopg
from psycopg import sql

from portal.local.postgres import Postgres, fetch_postgres

DUMPS = Path(__file__).with_name("dumps")


class Database(Postgres):
    def dump(self):
        lines = self._client("pg_dump", "--no-owner", "--no-privileges").splitlines(keepends=True)
        return "".join(line for line in lines if not line.startswith((r"\restrict", r"\unrestrict")))

    def load(self, file):
        """In the place of all that it holds."""
        empty = "DROP SCHEMA public CASCADE; CREATE SCHEMA public"
        self._client("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--command={empty}", f"--file={file}")

    def rows(self):
        """Every row as a dict, by table."""
        with psycopg.connect(self.url) as connection:
            tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
            query = sql.SQL("SELECT to_jsonb(found) FROM {} found")
            return {
                name: [row for (row,) in connection.execute(query.format(sql.Identifier(name)))] for (name,) in tables
            }

    def _client(self, program, *flags):
        command = [fetch_postgres() / "bin" / program, f"--dbname={self.url}", *flags]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", env={"PGCLIENTENCODING": "UTF8"})
        assert done.returncode == 0, done.stderr
        return done.stdout
