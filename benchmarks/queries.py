"""Counting each process's statements, in PostgreSQL's own log."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.site import Site


def _set(site: Site, **options: str) -> None:
    for name, value in options.items():
        site.database.execute(f"ALTER SYSTEM SET {name} = '{value}'".encode())
    site.database.execute("SELECT pg_reload_conf()")


@contextmanager
def counted(site: Site) -> Iterator[Counter[str]]:
    """Filled in at the end. Every round trip counts, so `BEGIN`, `COMMIT` and health checks do too."""
    counts: Counter[str] = Counter()
    log = site.processes["postgres"].log
    _set(site, log_line_prefix="<%a> ", log_statement="all")
    start = log.stat().st_size
    yield counts
    _set(site, log_statement="none")
    with log.open("rb") as lines:
        lines.seek(start)
        found = (re.match(rb"<([-\w]+)> LOG: +(statement|execute)", line) for line in lines)
        counts.update(match[1].decode() for match in found if match)
