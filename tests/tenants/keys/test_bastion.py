"""The jump host of docs/operators/credentials.md, in a real sshd. Every target is a listener of the test's own."""

import ctypes
import os
import re
import socket
import subprocess
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.servers.sshd import make_key_pair, running_sshd

MANUAL = (Path(__file__).parents[3] / "docs/operators/credentials.md").read_text()
NFT = Path("/usr/sbin/nft")
CLONE_NEWNET = 0x40000000


def documented(beginning):
    return textwrap.dedent(re.search(rf"^( *{beginning}.*?)^ *```", MANUAL, re.DOTALL | re.MULTILINE)[1])


def limits(permitted):
    """The documented block, for whoever signs in, and with the keys that the test gives."""
    block = re.sub(r" *AuthorizedKeys.*\n", "", documented("Match User bastion")).replace("User bastion", "All")
    block, found = re.subn(r"PermitOpen .*", f"PermitOpen {permitted}", block)
    assert found == 1
    return block


def listen(stack, host):
    return stack.enter_context(socket.create_server((host, 0)))


def address(listener):
    return "{}:{}".format(*listener.getsockname())


def reaches(sshd, key, listener, target=""):
    """Whether a connection arrives, by the channel that `ssh -J` and `ssh -L` use."""
    listener.settimeout(0.1)
    command = sshd.command(key, "-W", target or address(listener))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as ssh:
        while ssh.poll() is None:
            try:
                listener.accept()[0].close()
            except TimeoutError:
                continue
            ssh.kill()
            return True
        assert "open failed" in (said := ssh.stderr.read()), said
    return False


@pytest.fixture
def key(tmp_path):
    make_key_pair(tmp_path / "id")
    return tmp_path / "id"


def test_it_forwards_to_the_listed_servers_and_does_nothing_else(key, tmp_path):
    with ExitStack() as stack:
        lab, other_port, other_host = (listen(stack, host) for host in ("127.0.0.1", "127.0.0.1", "127.0.0.2"))
        sshd = stack.enter_context(running_sshd(tmp_path, f"cat {key}.pub", limits(address(lab))))
        assert [reaches(sshd, key, target) for target in (lab, other_port, other_host)] == [True, False, False]

        def said(*flags, run=()):
            done = subprocess.run([*sshd.command(key, *flags), *run], input="", capture_output=True, text=True)
            assert done.returncode
            return done.stdout + done.stderr

        for place in ("127.0.0.1:0", tmp_path / "socket"):
            assert "forwarding failed" in said("-oExitOnForwardFailure=yes", "-R", f"{place}:{address(lab)}")
        assert "not available" in said(run=["true"])


@pytest.mark.skipif(os.geteuid() != 0 or not NFT.exists(), reason="It needs root and Debian's nftables.")
def test_the_firewall_keeps_it_to_a_network(key, tmp_path):
    rules = documented("table inet bastion").replace('"bastion"', '"nobody"').replace("10.96.0.0/16", "127.0.1.0/24")

    def in_a_network_of_its_own():
        """Only this thread and its children move there, so the machine's firewall stays as it is."""
        assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
        subprocess.run(["/sbin/ip", "link", "set", "lo", "up"], check=True)
        with ExitStack() as stack:
            targets = [listen(stack, host) for host in ("127.0.1.7", "127.0.2.7", "127.0.0.1")]
            sshd = stack.enter_context(running_sshd(tmp_path, f"cat {key}.pub", limits("any"), user="nobody"))
            assert all(reaches(sshd, key, target) for target in targets)
            subprocess.run([NFT, "-f", "-"], input=rules, text=True, check=True)
            assert [reaches(sshd, key, target) for target in targets] == [True, False, False]
            assert not reaches(sshd, key, targets[2], f"localhost:{targets[2].getsockname()[1]}")

    with ThreadPoolExecutor(1) as thread:
        thread.submit(in_a_network_of_its_own).result()
