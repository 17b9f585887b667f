"""The node's own images, packed from this machine's BusyBox and Dropbear, since the node reaches no registry."""

import hashlib
import io
import json
import platform
import re
import subprocess
import tarfile
from pathlib import Path

from portal.local.node import programs

IMAGE = "localhost/demo-shell:1"
SANDBOX_IMAGE = "localhost/sandbox:1"  # holds a pod's namespaces open
USER = "student"
UID = 1000
SSH_PORT = 2222

TEXTS = {
    "etc/passwd": f"root:x:0:0::/root:/bin/sh\n{USER}:x:{UID}:{UID}::/home/{USER}:/bin/sh\n",
    "etc/group": f"root:x:0:\n{USER}:x:{UID}:\n",
    "etc/motd": "A demo server of the local stack: BusyBox, with no way out to the network.\n",
}
COMMANDS = {
    IMAGE: ["/bin/dropbear", "-F", "-E", "-R", "-s", "-w", "-p", str(SSH_PORT)],  # keys only, and no root
    SANDBOX_IMAGE: ["/bin/sleep", "3650d"],
}


def pack(path: Path) -> None:
    """Write both, as `docker save` would."""
    layer = _layer()
    common = {
        "os": "linux",
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = []
    with tarfile.open(path, "w") as archive:
        _add(archive, "layer.tar", layer)
        for number, (name, command) in enumerate(COMMANDS.items()):
            config = {"Cmd": command, "User": f"{UID}:{UID}", "Env": ["PATH=/bin"]}
            _add(archive, f"{number}.json", json.dumps(common | {"config": config}).encode())
            manifest.append({"Config": f"{number}.json", "RepoTags": [name], "Layers": ["layer.tar"]})
        _add(archive, "manifest.json", json.dumps(manifest).encode())


def _layer() -> bytes:
    binaries = {f"bin/{name}": programs.find(name) for name in ("busybox", "dropbear")}
    # ldd fails on a static program, which needs no library.
    needed = subprocess.run([programs.find("ldd"), *binaries.values()], capture_output=True, text=True).stdout
    binaries |= {library[1:]: Path(library) for library in re.findall(r"(/\S+) \(0x", needed)}
    applets = subprocess.run([binaries["bin/busybox"], "--list"], capture_output=True, text=True, check=True).stdout
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as layer:
        for name, source in binaries.items():
            _add(layer, name, source.read_bytes(), mode=0o755)
        for name, text in TEXTS.items():
            _add(layer, name, text.encode())
        for applet in sorted(set(applets.split()) - {"busybox"}):
            _add(layer, f"bin/{applet}", type=tarfile.SYMTYPE, linkname="busybox")
        _add(layer, "tmp", type=tarfile.DIRTYPE, mode=0o1777)
        for name in ("etc/dropbear", f"home/{USER}"):
            _add(layer, name, type=tarfile.DIRTYPE, mode=0o700, uid=UID, gid=UID)
    return buffer.getvalue()


def _add(archive: tarfile.TarFile, name: str, content: bytes = b"", **attributes: object) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    for attribute, value in attributes.items():
        setattr(entry, attribute, value)
    archive.addfile(entry, io.BytesIO(content))
