"""What a node needs of the machine. conda-forge has no containerd, so that comes from the system's packages."""

import os
import platform
import shutil
from pathlib import Path

from portal.local import tools
from portal.local.errors import Unavailable

TOOLS = (tools.KUBERNETES, tools.COREDNS, tools.TRAEFIK, tools.NODE)
# Each program, and the Debian package that has it.
PACKAGES = {
    "containerd": "containerd",
    "containerd-shim-runc-v2": "containerd",
    "ctr": "containerd",
    "runc": "runc",
    "ptp": "containernetworking-plugins",
    "host-local": "containernetworking-plugins",
    "loopback": "containernetworking-plugins",
    "iptables": "iptables",
    "ipset": "ipset",
    "ip": "iproute2",
    "ss": "iproute2",
    "mount": "mount",
    "unshare": "util-linux",
    "nsenter": "util-linux",
    "ldd": "libc-bin",
    "busybox": "busybox",
    "dropbear": "dropbear-bin",
}
# Often not on PATH: the administrator's programs, and the places where distributions keep network plugins.
SYSTEM_FOLDERS = ("/usr/sbin", "/sbin", "/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin")


def search_path() -> str:
    return os.pathsep.join([*os.get_exec_path(), *SYSTEM_FOLDERS])


def find(name: str) -> Path:
    if found := shutil.which(name, path=search_path()):
        return Path(found)
    raise _lacking([name])


def check_machine() -> None:
    if platform.system() != "Linux":
        raise Unavailable("--node needs Linux. Leave it out to run the portal on a cluster that starts no pods.")
    if os.geteuid() != 0:
        raise Unavailable("--node needs root, to run containers. Start it with sudo, or leave --node out.")
    if missing := [name for name in PACKAGES if not shutil.which(name, path=search_path())]:
        raise _lacking(missing)


def _lacking(names: list[str]) -> Unavailable:
    packages = " ".join(dict.fromkeys(PACKAGES[name] for name in names))
    return Unavailable(
        f"--node needs programs that are not installed: {', '.join(names)}. "
        f"On Debian: apt-get install --no-install-recommends {packages}"
    )
