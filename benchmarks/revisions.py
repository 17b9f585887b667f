"""The web process of another git revision, beside a site's own, with the same Python, flags and database."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from benchmarks.site import Site
from portal.local import tls
from portal.local.application import PACKAGE_PARENT
from portal.local.process import Process
from portal.local.state import HOST


@dataclass(frozen=True)
class RevisionServer:
    url: str
    process: Process


@contextmanager
def serving(site: Site, revision: str) -> Iterator[RevisionServer]:
    """An earlier release can use today's tables, as it does during an upgrade. So it also has today's indexes."""
    state, own = site.stack.application.state, site.processes["web"]
    source, address = state.folder("revision"), f"{HOST}:{state.port('revision')}"
    archive = subprocess.run(["git", "archive", revision], cwd=PACKAGE_PARENT, stdout=subprocess.PIPE, check=True)
    subprocess.run(["tar", "-x"], cwd=source, input=archive.stdout, check=True)
    url = f"http://{address}"

    def serves() -> bool:
        with tls.loopback_session() as session:
            return session.get(f"{url}/readyz", timeout=30).ok

    process = replace(
        own,
        name=revision,
        command=[f"--bind={address}" if str(part).startswith("--bind=") else part for part in own.command],
        env={**own.env, "PYTHONPATH": str(source), "PORTAL_URL": url},
        log=state.log("revision"),
        is_ready=serves,
    )
    try:
        process.start()
        yield RevisionServer(url, process)
    finally:
        process.stop()
