"""Backing up and restoring a running stack's PostgreSQL and etcd, with their own tools."""

import shutil
import subprocess

from portal.local import tools
from portal.local.control_plane import ETCD_CLIENTS, ETCD_PEERS
from portal.local.postgres import fetch_postgres


def _run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr


def _postgres(portal, program, *flags):
    _run(fetch_postgres() / "bin" / program, f"--dbname={portal.stack.application.env['PORTAL_DATABASE_URL']}", *flags)


def dump_database(portal, file):
    _postgres(portal, "pg_dump", "--format=custom", f"--file={file}")


def restore_database(portal, file):
    _postgres(portal, "pg_restore", "--clean", "--single-transaction", file)


def snapshot_etcd(cluster, file):
    etcdctl = tools.KUBERNETES.program("etcdctl")
    _run(etcdctl, f"--endpoints={ETCD_CLIENTS}", "snapshot", "save", file, cwd=cluster.folder, env={})


def restore_etcd(cluster, file):
    for process in reversed(cluster.processes.values()):
        process.kill()
    shutil.rmtree(cluster.folder / "etcd")
    for address in (ETCD_CLIENTS, ETCD_PEERS):
        (cluster.folder / address.removeprefix("unix://")).unlink(missing_ok=True)
    program = next(path for path in map(tools.KUBERNETES.program, ("etcdutl", "etcdctl")) if path.exists())
    peers = [f"--initial-cluster=default={ETCD_PEERS}", f"--initial-advertise-peer-urls={ETCD_PEERS}"]
    _run(program, "snapshot", "restore", file, "--data-dir=etcd", *peers, cwd=cluster.folder, env={})
    for process in cluster.processes.values():
        process.start()
