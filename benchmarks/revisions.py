"""The web process of another git revision, beside a site's own, with the same Python, flags and rows."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import psycopg
from psycopg import sql

from benchmarks.site import Site
from portal.local import tls
from portal.local.application import PACKAGE_PARENT
from portal.local.process import Process
from portal.local.state import HOST

_PLAIN_INDEXES = "SELECT relname FROM pg_index JOIN pg_class ON oid = indexrelid WHERE NOT indisunique"
_DISCONNECT_OTHERS = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
"""


@dataclass(frozen=True)
class RevisionServer:
    url: str
    process: Process


def _copy_database(site: Site, source: Path, env: dict[str, str]) -> str:
    """Returns the URL of a copy, without the indexes that the migrations in `source` do not make."""
    server = env["PORTAL_DATABASE_URL"].rpartition("/")[0]
    empty_url, copy_url = f"{server}/revision_empty", f"{server}/revision"
    site.database.execute("CREATE DATABASE revision_empty")
    migrate = [sys.executable, "-m", "portal", "migrate", "--verbosity=0"]
    subprocess.run(migrate, cwd=source, env=env | {"PORTAL_DATABASE_URL": empty_url}, check=True)
    site.database.execute(_DISCONNECT_OTHERS)  # a database in use cannot be copied
    site.database.execute(
        sql.SQL("CREATE DATABASE revision TEMPLATE {}").format(sql.Identifier(site.database.info.dbname))
    )
    with psycopg.connect(empty_url) as empty, psycopg.connect(copy_url) as copy:
        for (name,) in set(copy.execute(_PLAIN_INDEXES)) - set(empty.execute(_PLAIN_INDEXES)):
            copy.execute(sql.SQL("DROP INDEX {}").format(sql.Identifier(name)))
    return copy_url


@contextmanager
def serving(site: Site, revision: str, *, own_indexes: bool = False) -> Iterator[RevisionServer]:
    """An earlier release can use today's tables, as it does during an upgrade.

    With `own_indexes` it gets a copy of them as they are now, which no worker syncs.
    """
    state, own = site.stack.application.state, site.processes["web"]
    source, address = state.folder("revision"), f"{HOST}:{state.port('revision')}"
    archive = subprocess.run(["git", "archive", revision], cwd=PACKAGE_PARENT, stdout=subprocess.PIPE, check=True)
    subprocess.run(["tar", "-x"], cwd=source, input=archive.stdout, check=True)
    url = f"http://{address}"
    addons = ",".join(name for name in own.env["PORTAL_ADDONS"].split(",") if (source / "addons" / name).is_dir())
    env = {**own.env, "PYTHONPATH": str(source), "PORTAL_URL": url, "PORTAL_ADDONS": addons}
    if own_indexes:
        env["PORTAL_DATABASE_URL"] = _copy_database(site, source, env)

    def serves() -> bool:
        with tls.loopback_session() as session:
            return session.get(f"{url}/readyz", timeout=30).ok

    process = replace(
        own,
        name=revision,
        command=[f"--bind={address}" if str(part).startswith("--bind=") else part for part in own.command],
        env=env,
        log=state.log("revision"),
        is_ready=serves,
    )
    try:
        process.start()
        yield RevisionServer(url, process)
    finally:
        process.stop()
