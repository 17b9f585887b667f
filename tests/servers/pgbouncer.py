"""Debian's PgBouncer in transaction mode, at its least forgiving: no transaction finds what an earlier one has set."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from portal.local.process import Process
from portal.local.state import HOST, free_port

PGBOUNCER = Path("/usr/sbin/pgbouncer")
CONFIGURATION = """
[databases]
* = host={server.hostname} port={server.port} user={server.username} password={server.password}
[pgbouncer]
listen_addr = {host}
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_reset_query_always = 1
"""


@contextmanager
def pgbouncer(folder: Path, database_url: str) -> Iterator[str]:
    """Yields the portal's URL for reaching that database through it."""
    if not PGBOUNCER.exists():
        pytest.skip("Install Debian's pgbouncer.")
    server, port = urlsplit(database_url), free_port()
    (folder / "pgbouncer.ini").write_text(CONFIGURATION.format(server=server, host=HOST, port=port))

    def listens() -> bool:
        with socket.create_connection((HOST, port)):
            return True

    command = [str(PGBOUNCER), *(["--user=nobody"] if os.geteuid() == 0 else []), "pgbouncer.ini"]
    process = Process("pgbouncer", command, folder, folder / "pgbouncer.log", listens)
    try:
        process.start()
        yield f"postgres://{server.username}@{HOST}:{port}{server.path}"
    finally:
        process.kill()
