"""PostgreSQL, for running on the same database as production."""

import os
import pwd
import shutil
import signal
import sys
from pathlib import Path
from typing import Any

import psycopg

from portal.local import tools
from portal.local.errors import Unavailable
from portal.local.process import LocalServer, Process
from portal.local.state import HOST, StackFolder

# PostgreSQL refuses to run as root, so root runs it as `nobody`, who cannot enter root's home. The programs then go
# into a cache that all may read, and the data is reached through the working directory that the process inherits.
READABLE_CACHE = Path("/var/cache/tenant-portal")
INHERITED_FOLDER = "/proc/self/cwd"


class Postgres(LocalServer):
    def __init__(self, state: StackFolder) -> None:
        super().__init__()
        self._state = state
        self._password = state.secret("postgres")
        self._as_user = _unprivileged_user()
        self._programs = fetch_postgres() / "bin"
        port = state.port("postgres")
        self.url = f"postgres://portal:{self._password}@{HOST}:{port}/postgres"
        folder = state.root / "postgres"
        if not folder.exists():
            self._create(folder)
        flags = ["-h", HOST, "-p", str(port), "-c", "unix_socket_directories="]
        self.process = self.add(self._process("postgres", folder, flags))
        self.process.is_ready = self._answers
        self.process.stop_signal = signal.SIGINT  # SIGTERM waits for every client to leave

    def _create(self, folder: Path) -> None:
        shutil.rmtree(folder.with_suffix(".new"), ignore_errors=True)
        draft = self._state.folder(f"{folder.name}.new")
        reader, writer = os.pipe()
        os.write(writer, f"{self._password}\n".encode())
        os.close(writer)
        try:
            if self._as_user:
                for target in (draft, reader):
                    os.chown(target, self._as_user["user"], self._as_user["group"])
            flags = ["--username=portal", f"--pwfile=/dev/fd/{reader}", "--auth=scram-sha-256"]
            self._process("initdb", draft, [*flags, "--encoding=UTF8", "--no-locale"], pass_fds=[reader]).run()
        finally:
            os.close(reader)
        draft.rename(folder)

    def _process(self, program: str, folder: Path, flags: list[str], **options: Any) -> Process:
        command = [str(self._programs / program), "-D", INHERITED_FOLDER if self._as_user else str(folder), *flags]
        log = self._state.log("postgres")
        return Process(program, command, folder, log, env={"LC_ALL": "C"}, popen_options=self._as_user | options)

    def _answers(self) -> bool:
        try:
            psycopg.connect(self.url, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


def _unprivileged_user() -> dict[str, Any]:
    if os.geteuid() != 0:
        return {}
    if sys.platform != "linux":
        raise Unavailable("PostgreSQL does not run as root. Start the stack as an ordinary user.")
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def fetch_postgres() -> Path:
    if not _unprivileged_user():
        return tools.POSTGRESQL.fetch()
    umask = os.umask(0o022)
    try:
        return tools.POSTGRESQL.fetch(READABLE_CACHE)
    finally:
        os.umask(umask)
