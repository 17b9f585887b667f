"""The node's own images, packed from this machine's BusyBox and Dropbear, since the node reaches no registry."""

import hashlib
import io
import json
import os
import platform
import re
import subprocess
import tarfile
from collections.abc import Iterable, Mapping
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
    layer = base_layer()
    write(path, {name: ([layer], command) for name, command in COMMANDS.items()})


def write(file: Path, images: Mapping[str, tuple[list[bytes], list[str]]], path: str = "/bin") -> None:
    """As `docker save` would. Each image has its layers and its command."""
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    digests = {layer: hashlib.sha256(layer).hexdigest() for layers, _ in images.values() for layer in layers}
    manifest = []
    with tarfile.open(file, "w") as archive:
        for layer, digest in digests.items():
            add_entry(archive, f"{digest}.tar", layer)
        for number, (name, (layers, command)) in enumerate(images.items()):
            config = {
                "os": "linux",
                "architecture": architecture,
                "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digests[layer]}" for layer in layers]},
                "config": {"Cmd": command, "User": f"{UID}:{UID}", "Env": [f"PATH={path}"]},
            }
            add_entry(archive, f"{number}.json", json.dumps(config).encode())
            files = [f"{digests[layer]}.tar" for layer in layers]
            manifest.append({"Config": f"{number}.json", "RepoTags": [name], "Layers": files})
        add_entry(archive, "manifest.json", json.dumps(manifest).encode())


def libraries(binaries: Iterable[Path]) -> dict[str, Path]:
    """Those that they load, by their place in an image. ldd fails on a static program, which needs none."""
    needed = subprocess.run([programs.find("ldd"), *binaries], capture_output=True, text=True).stdout
    return {os.path.normpath(library)[1:]: Path(library) for library in re.findall(r"(/\S+) \(0x", needed)}


def base_layer() -> bytes:
    binaries = {f"bin/{name}": programs.find(name) for name in ("busybox", "dropbear")}
    binaries |= libraries(binaries.values())
    applets = subprocess.run([binaries["bin/busybox"], "--list"], capture_output=True, text=True, check=True).stdout
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as layer:
        for name, source in binaries.items():
            add_entry(layer, name, source.read_bytes(), mode=0o755)
        for name, text in TEXTS.items():
            add_entry(layer, name, text.encode())
        for applet in sorted(set(applets.split()) - {"busybox"}):
            add_entry(layer, f"bin/{applet}", type=tarfile.SYMTYPE, linkname="busybox")
        add_entry(layer, "tmp", type=tarfile.DIRTYPE, mode=0o1777)
        for name in ("etc/dropbear", f"home/{USER}"):
            add_entry(layer, name, type=tarfile.DIRTYPE, mode=0o700, uid=UID, gid=UID)
    return buffer.getvalue()


def add_entry(archive: tarfile.TarFile, name: str, content: bytes = b"", **attributes: object) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    for attribute, value in attributes.items():
        setattr(entry, attribute, value)
    archive.addfile(entry, io.BytesIO(content))
