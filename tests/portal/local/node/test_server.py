"""A real kubelet on a private control plane. Skipped without root."""

import html
import re
import shlex
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from addons.pools import demo
from addons.pools.models import Ending, Pool
from core.sync import queue
from portal.local import tls
from portal.local.node import cgroups, image, programs
from portal.local.node.server import clear_away
from portal.local.state import HOST, is_free
from tenants.keys import services as keys
from tests.factories import actor_of, make_person, make_workspace
from tests.servers.lab import Lab, pod
from tests.servers.node import running_node
from tests.servers.sshd import make_key_pair
from tests.servers.waiting import wait_until

pytestmark = pytest.mark.xdist_group("node")

TUNABLES = ("kernel/panic", "kernel/panic_on_oops", "vm/overcommit_memory", "net/ipv4/ip_forward")


def host_state():
    return {
        "mounts": Path("/proc/self/mountinfo").read_text(),
        "devices": socket.if_nameindex(),
        "routes": Path("/proc/net/route").read_text(),
        "firewall": subprocess.check_output([programs.find("iptables"), "-t", "nat", "-S"]),
        "filter": subprocess.check_output([programs.find("iptables"), "-S"]),
        "address sets": subprocess.check_output([programs.find("ipset"), "list", "-name"]),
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
        by_cluster_ip = f"sleep 1 | nc {service['spec']['clusterIP']} {image.SSH_PORT} | head -c 8"
        wait_until(lambda: cluster.kubectl("exec", "shell", "--", "sh", "-c", by_cluster_ip).stdout == "SSH-2.0-")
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


def test_a_pools_server_starts_lets_in_its_holder_alone_and_is_replaced_after_a_crash(
    bare_cluster, db, settings, client, tmp_path
):
    lab = Lab(bare_cluster, settings)
    make_workspace("linux-basics")
    demo.load()
    pool = Pool.objects.get()
    ada, bob = (make_person(name, {"linux-basics": "user"}) for name in ("ada", "bob"))
    first_key, _ = (
        keys.add(actor=actor_of(person), tenant=person.tenant, key=make_key_pair(tmp_path / person.tenant.name))
        for person in (ada, bob)
    )

    def pods():
        found = bare_cluster.get(f"/api/v1/namespaces/{pool.namespace}/pods")["items"]
        return {item["metadata"]["name"]: item["status"] for item in found}

    def two_standing_by():
        queue.mark_due(Pool.objects.all())  # as the watcher does when a pod changes
        lab.settle()
        names = set(pool.servers.filter(state="StandingBy", ready=True).values_list("name", flat=True))
        return len(names) == 2 and names

    def start(person):
        """Press Start, and return the command on the page."""
        client.force_login(person)
        page = client.post("/servers/start/linux-basics/shell/", follow=True).content.decode()
        lab.settle()  # a worker hands it over
        return shlex.split(html.unescape(re.search(r">(ssh [^<]+)<", page)[1]))

    def ssh(command, key, script="whoami"):
        """What the script prints, or None if the server turns the key down."""
        options = ["BatchMode=yes", "IdentitiesOnly=yes", "IdentityAgent=none", "StrictHostKeyChecking=accept-new"]
        options += ["ConnectTimeout=30", f"UserKnownHostsFile={tmp_path / 'known_hosts'}"]
        flags = ["-F", "none", "-i", tmp_path / key, *(f"-o{option}" for option in options)]
        done = subprocess.run(
            ["ssh", *flags, *command[1:], script], input="", capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0 or "Permission denied (publickey)" in done.stderr, done.stderr
        return None if done.returncode else done.stdout.strip()

    with running_node(bare_cluster):
        warm = wait_until(two_standing_by, timeout=180)
        assert all(greeting(server.ports[0]["port"]) in (None, b"") for server in pool.servers.all())

        adas, bobs = start(ada), start(bob)
        wait_until(lambda: ssh(adas, "ada") == image.USER)
        wait_until(lambda: ssh(bobs, "bob") == image.USER)
        assert {ssh(adas, "ada", "hostname"), ssh(bobs, "bob", "hostname")} == warm
        assert ssh(adas, "bob") is None
        assert ssh(bobs, "ada") is None

        keys.add(actor=actor_of(ada), tenant=ada.tenant, key=make_key_pair(tmp_path / "new-laptop"))
        keys.remove(actor=actor_of(ada), key=first_key)
        lab.settle()
        wait_until(lambda: ssh(adas, "new-laptop") == image.USER)
        assert ssh(adas, "ada") is None

        victim, survivor = wait_until(two_standing_by, timeout=180)
        claim = ada.tenant.claims.get()
        for name in (victim, claim.server_name):
            bare_cluster.kubectl("exec", "-n", pool.namespace, name, "--", "kill", "1", check=False)
            wait_until(lambda name=name: pods()[name]["phase"] == "Failed")
        replaced = wait_until(two_standing_by, timeout=180)
        assert survivor in replaced and victim not in replaced
        assert all(pods()[name]["phase"] == "Running" for name in replaced)
        wait_until(lambda: not {victim, claim.server_name} & pods().keys())
        assert ada.tenant.claims.get().ending == Ending.CRASHED
        assert Pool.objects.get().crashes == 2
        assert ssh(bobs, "bob") == image.USER

    clear_away(bare_cluster)  # as the next start does
    queue.mark_due(Pool.objects.all())
    lab.settle()
    assert not pool.servers.filter(ready=True).exists()
    assert bob.tenant.claims.get().ending == Ending.LOST
    assert Pool.objects.get().crashes == 2
