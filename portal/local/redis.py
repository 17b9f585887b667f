"""Redis, keeping nothing on disk: it only wakes workers."""

import socket

from portal.local import tools
from portal.local.process import LocalServer, Process
from portal.local.state import HOST, StackFolder, write_private


class Redis(LocalServer):
    def __init__(self, state: StackFolder) -> None:
        super().__init__()
        self.port, self.password = state.port("redis"), state.secret("redis")
        self.url = f"redis://:{self.password}@{HOST}:{self.port}/0"
        folder = state.folder("redis")
        # In a file, since any user can read a command line.
        options = f'bind {HOST}\nport {self.port}\nrequirepass {self.password}\nsave ""\n'
        command = [tools.REDIS.program("redis-server"), write_private(folder / "redis.conf", options)]
        self.process = self.add(Process("redis", command, folder, state.log("redis"), self._answers))

    def _answers(self) -> bool:
        with socket.create_connection((HOST, self.port), timeout=5) as connection:
            connection.sendall(f"AUTH {self.password}\r\n".encode())
            return connection.recv(16).startswith(b"+OK")
