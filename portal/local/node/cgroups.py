"""The node's control groups: one in each hierarchy, which the node takes for the root.

Processes, mounts and network devices go with the node's namespaces, however it ends. A cgroup stays until it is
removed, so its path is written down before it is made.
"""

import errno
import hashlib
import os
import time
from pathlib import Path

from portal.local.errors import StackError, Unavailable
from portal.local.state import StackFolder

ROOT = Path("/sys/fs/cgroup")
# Four times the default, in versions 1 and 2. On a busy machine, all pods together would get one process's share.
WEIGHTS = {"cpu.shares": "4096", "cpu.weight": "400"}


def parents(mountinfo: str, memberships: str) -> dict[Path, Path]:
    """For each mounted hierarchy, the cgroup to make ours in. The arguments are the texts of /proc/self/."""
    own = {names: path for _, names, path in (line.split(":", 2) for line in memberships.splitlines())}
    found = {}
    for line in mountinfo.splitlines():
        fields = line.split()
        top, place, kind, options = fields[3], Path(fields[4]), fields[-3], fields[-1].split(",")
        if not place.is_relative_to(ROOT):
            continue
        if kind == "cgroup2":  # there, a cgroup that holds processes, as ours does, passes no controller down
            found[place] = place
        elif kind == "cgroup":  # below our own, so that the limits on us hold for the pods too
            path = next(Path(path) for names, path in own.items() if names.split(",")[0] in options)
            found[place] = place / path.relative_to(top)
    return found


def create(state: StackFolder) -> dict[Path, Path]:
    """Returns the node's cgroup by the place where its hierarchy is mounted."""
    remove(state)
    found = parents(Path("/proc/self/mountinfo").read_text(), Path("/proc/self/cgroup").read_text())
    groups = {place: parent / name_for(state) for place, parent in found.items()}
    state.remember("node-cgroups", [str(group) for group in groups.values()])
    try:
        for group in groups.values():
            _make(group)
            _make(group / "daemons")
            for name, weight in WEIGHTS.items():
                if (group / name).exists():
                    (group / name).write_text(weight)
    except OSError as error:
        raise Unavailable(f"--node needs to make cgroups, as an unprivileged container cannot: {error}") from error
    if ROOT in groups and not {"cpu", "memory"} <= set((groups[ROOT] / "cgroup.controllers").read_text().split()):
        raise Unavailable(f"--node needs `cpu` and `memory` in {ROOT}/cgroup.subtree_control, to hold pods to limits.")
    return groups


def remove(state: StackFolder, seconds: float = 60) -> None:
    recorded = state.recall("node-cgroups")
    if not recorded:
        return
    deadline = time.monotonic() + seconds
    # The name is checked because a copy of a state folder lists the cgroups of the original.
    for group in (group for group in recorded if Path(group).name == name_for(state)):
        while error := _remove_tree(group):
            if error.errno != errno.EBUSY or time.monotonic() > deadline:
                raise StackError(f"Could not remove the node's cgroup {error.filename}: {error.strerror}.")
            time.sleep(0.05)  # the kernel is still ending the processes in it
    state.remember("node-cgroups", [])


def name_for(state: StackFolder) -> str:
    return f"tenant-portal-{hashlib.sha256(bytes(state.root.resolve())).hexdigest()[:12]}"


def _make(group: Path) -> None:
    group.mkdir(exist_ok=True)
    if (group / "tasks").exists():  # version 1, where a new cpuset has no processor and admits no process
        for name in ("cpuset.cpus", "cpuset.mems"):
            if (group / name).exists():
                (group / name).write_text((group.parent / name).read_text())


def _remove_tree(group: str) -> OSError | None:
    try:
        for folder, _, _ in os.walk(group, topdown=False):
            Path(folder).rmdir()
    except OSError as error:
        return error
    return None
