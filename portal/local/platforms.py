"""Where conda-forge has builds of the servers."""

import platform

from portal.local.errors import Unavailable

PLATFORMS = {("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "x86_64"), ("Darwin", "arm64")}


def check_platform() -> None:
    system, machine = platform.system(), platform.machine()
    if (system, machine) not in PLATFORMS or (system == "Linux" and platform.libc_ver()[0] != "glibc"):
        raise Unavailable(
            f"The local stack does not run on this platform ({system} {machine}). "
            "It needs Linux with glibc, or macOS, on x86-64 or 64-bit Arm. On Windows, use WSL 2."
        )
