"""A real OpenSSH server on loopback that lets in the user who runs the tests, root or not."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from portal.local.process import Process


def make_key_pair(path):
    """Write a private key to `path`, and return the public one."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "my old laptop", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


@contextmanager
def running_sshd(folder, keys_command, more="", user=None):
    """Yields `gets_in(private_key_path)`. Its `command(private_key_path, *flags)` is the command line of `ssh`.

    `keys_command` is the shell command that prints authorized_keys, and `more` ends the configuration. Only root can
    name another `user` to sign in as.
    """
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not sshd:
        pytest.skip("There is no sshd.")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # which only a service manager would have made
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    user, host_key = user or getpass.getuser(), make_key_pair(folder / "host")
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {host_key}")
    (folder / "keys.sh").write_text(keys_command)
    options = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "PidFile": "none",
        "AuthenticationMethods": "publickey",
        "AuthorizedKeysFile": "none",
        "AuthorizedKeysCommand": f"/bin/sh {folder / 'keys.sh'}",  # sshd runs only programs that root owns
        "AuthorizedKeysCommandUser": getpass.getuser(),
    }
    (folder / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in options.items()) + more)
    server = Process("sshd", [sshd, "-D", "-e", "-f", folder / "sshd_config"], folder, folder / "sshd.log")
    server.is_ready = lambda: "Server listening" in server.output()

    def command(key, *own):
        flags = [
            "BatchMode=yes",
            "IdentitiesOnly=yes",
            "IdentityAgent=none",
            f"UserKnownHostsFile={folder}/known_hosts",
        ]
        login = ["-i", key, "-p", str(port), f"{user}@127.0.0.1"]
        return ["ssh", "-F", "none", *(f"-o{flag}" for flag in flags), *own, *login]

    def gets_in(key):
        done = subprocess.run([*command(key), "true"], input="", capture_output=True, text=True, timeout=120)
        assert done.returncode != 255 or "Permission denied" in done.stderr, done.stderr + server.output()
        return done.returncode != 255

    gets_in.command = command
    try:
        server.start()
        yield gets_in
    finally:
        server.kill()
