from pathlib import Path

from portal.local.node import cgroups
from portal.local.state import StackFolder


def test_version_2_gets_a_cgroup_at_the_top():
    mounts = "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n"
    mounts += "90 24 0:30 / /run/cilium/cgroupv2 rw - cgroup2 none rw\n"
    assert cgroups.parents(mounts, "0::/user.slice/session-1.scope\n") == {cgroups.ROOT: cgroups.ROOT}


def test_version_1_gets_one_below_our_own_in_each_hierarchy():
    mounts = """\
36 27 0:32 / /sys/fs/cgroup rw - tmpfs tmpfs rw,mode=755
37 36 0:33 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
38 36 0:34 /box /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
39 36 0:35 / /sys/fs/cgroup/systemd rw - cgroup cgroup rw,xattr,name=systemd
"""
    found = cgroups.parents(mounts, "3:name=systemd:/a.scope\n2:memory:/box/job\n1:cpu,cpuacct:/\n0::/\n")
    assert [str(parent.relative_to(cgroups.ROOT)) for parent in found.values()] == [
        "cpu,cpuacct",
        "memory/job",
        "systemd/a.scope",
    ]


def test_a_copied_state_folder_leaves_the_cgroups_of_the_original_alone(tmp_path):
    original, copy = StackFolder(tmp_path / "original"), StackFolder(tmp_path / "copy")
    group = Path(tmp_path, cgroups.name_for(original))
    (group / "pods" / "one").mkdir(parents=True)
    for state in (original, copy):
        state.remember("node-cgroups", [str(group)])
    cgroups.remove(copy)
    assert group.exists()
    cgroups.remove(original)
    assert not group.exists()
