"""A stack's folder: its data, logs, secrets and ports, all of which survive a restart."""

import fcntl
import json
import os
import secrets
import socket
from pathlib import Path
from typing import Any, TextIO

from portal.local.errors import StackError

HOST = "127.0.0.1"
# Below the range that the kernel hands to outgoing connections, which could take a port while its server restarts.
# Below the node ports too.
PORTS = range(20000, 30000)
LOG_BYTES = 20_000_000


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return False
    return True


def free_port() -> int:
    while not is_free(port := secrets.choice(PORTS)):
        pass
    return port


def write_private(path: Path, text: str) -> Path:
    """Write a file that only its owner can read, and that nobody sees half written."""
    draft = path.with_name(f"{path.name}.new")
    with open(draft, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
    return draft.replace(path)


class StackFolder:
    def __init__(self, folder: Path) -> None:
        self.root = folder.absolute()
        self._file = self.root / "state.json"
        self._lock: TextIO | None = None
        self._ports: dict[str, int] = {}
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StackError(f"Cannot keep the stack in {self.root}: {error.strerror}. Choose another --dir.") from None

    def lock(self) -> None:
        """Claim the folder. The kernel lets go of it however we end."""
        try:
            self._lock = (self.root / "lock").open("w")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            self.unlock()
            if isinstance(error, BlockingIOError):
                raise StackError(f"A stack is running in {self.root} already. Stop it, or use another --dir.") from None
            raise StackError(f"Cannot keep the stack in {self.root}: {error.strerror}. Choose another --dir.") from None

    def unlock(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None

    def folder(self, name: str) -> Path:
        path = self.root / name
        path.mkdir(mode=0o700, exist_ok=True)
        return path

    def log(self, name: str) -> Path:
        path = self.folder("logs") / f"{name}.log"
        if path.exists() and path.stat().st_size > LOG_BYTES:
            path.replace(path.with_suffix(".old"))
        return path

    def recall(self, name: str) -> Any:
        return self._read().get(name)

    def remember(self, name: str, value: Any) -> None:
        write_private(self._file, json.dumps(self._read() | {name: value}, indent=2))

    def secret(self, name: str) -> str:
        if not self.recall(f"{name}-secret"):
            self.remember(f"{name}-secret", secrets.token_hex(32))
        return self.recall(f"{name}-secret")

    def port(self, name: str) -> int:
        """The port of the last start if that is still free, else a new one."""
        if name not in self._ports:
            port = self.recall(f"{name}-port")
            while not port or not is_free(port) or port in self._ports.values():
                port = free_port()
            self.use_port(name, port)
        return self._ports[name]

    def use_port(self, name: str, port: int) -> None:
        self._ports[name] = port
        self.remember(f"{name}-port", port)

    def _read(self) -> dict[str, Any]:
        try:
            return json.loads(self._file.read_text())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise StackError(f"{self._file} is damaged ({error}). Repair it, or use another --dir.") from None
