"""A real kubelet on a private control plane. Skipped without root."""

import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from portal.local import tls
from portal.local.node import cgroups, image, programs
from portal.local.node.server import Node
from portal.local.state import HOST, is_free
from tests.servers.folders import skip_if_unavailable
from tests.servers.lab import pod
from tests.servers.waiting import wait_until

pytestmark = pytest.mark.xdist_group("node")

TUNABLES = ("kernel/panic", "kernel/panic_on_oops", "vm/overcommit_memory", "net/ipv4/ip_forward")


@pytest.fixture(scope="module")
def bare_cluster(start_cluster):
    with skip_if_unavailable():
        programs.check_machine()
    with start_cluster() as cluster:
        yield cluster


@contextmanager
def running_node(cluster):
    node = Node(cluster)
    try:
        with skip_if_unavailable():
            node.start()
        yield node
    finally:
        node.stop()


def host_state():
    return {
        "mounts": Path("/proc/self/mountinfo").read_text(),
        "devices": socket.if_nameindex(),
        "routes": Path("/proc/net/route").read_text(),
        "firewall": subprocess.check_output([programs.find("iptables"), "-t", "nat", "-S"]),
        "tunables": [Path("/proc/sys", name).read_text() for name in TUNABLES],
        "folders": [Path(name).exists() for name in ("/run/containerd", "/var/lib/kubelet", "/var/log/pods")],
    }


def processes_where(name, matches):
    """The ids of the processes for which `matches(/proc/ID/name)` holds."""
    found = set()
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended meanwhile
            if matches(folder / name):
                found.add(folder.name)
    return found


def greeting(port):
    with suppress(OSError), socket.create_connection((HOST, port), timeout=10) as connection:
        return connection.recv(8)


def test_a_node_serves_a_pod_changes_nothing_on_the_host_and_leaves_nothing_even_when_killed(bare_cluster):
    cluster, before = bare_cluster, host_state()
    shell = pod("shell", image=image.IMAGE)
    shell["metadata"]["labels"] = {"app": "shell"}
    spec = {"type": "NodePort", "selector": {"app": "shell"}, "ports": [{"port": image.SSH_PORT}]}
    service = cluster.post("/api/v1/namespaces/default/services", {"metadata": {"name": "shell"}, "spec": spec})
    port = service["spec"]["ports"][0]["nodePort"]
    wait_until(lambda: cluster.post("/api/v1/namespaces/default/pods", shell))

    def traces():
        groups = [Path(group) for group in cluster.state.recall("node-cgroups")]
        assert groups and all(group.exists() for group in groups)
        members = processes_where("cgroup", lambda file: cgroups.name_for(cluster.state) in file.read_text())
        assert len(members) > 5
        return groups, members

    def are_gone(members):
        return not members & processes_where("ns/mnt", Path.readlink)

    with running_node(cluster) as killed:
        wait_until(lambda: greeting(port) == b"SSH-2.0-", timeout=180)
        assert host_state() == before
        assert cluster.kubectl("exec", "shell", "--", "whoami").stdout == f"{image.USER}\n"
        kubelet = f"https://{HOST}:{cluster.state.port('kubelet')}/pods"
        assert tls.loopback_session(cluster.certificate.ca_file).get(kubelet, timeout=60).status_code == 401

        groups, members = traces()
        first_containers = [folder for folder in groups[0].glob("k8s.io/*") if folder.is_dir()]
        assert first_containers
        for process in killed.processes.values():
            process.kill()
        wait_until(lambda: are_gone(members))

        with running_node(cluster):
            assert not any(folder.exists() for folder in first_containers)
            wait_until(lambda: greeting(port) == b"SSH-2.0-", timeout=180)
            groups, members = traces()
            cluster.delete("/api/v1/namespaces/default/services/shell")
            wait_until(lambda: is_free(port))
            cluster.delete("/api/v1/namespaces/default/pods/shell?gracePeriodSeconds=0")

    assert are_gone(members)
    assert not any(group.exists() for group in groups)
    assert host_state() == before
