from datetime import UTC, datetime, timedelta

import pytest

from addons.pools import connection, server_state
from addons.pools.models import Server
from core.text import timestamp

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def ago(minutes):
    return timestamp(NOW - timedelta(minutes=minutes))


@pytest.mark.parametrize(
    ("state", "minutes", "healthy"),
    [
        ("Initializing", 9, True),
        ("Initializing", 11, False),
        ("StandingBy", 0.5, True),
        ("StandingBy", 2, False),
        ("Active", 600, True),
    ],
)
def test_only_an_unclaimed_server_is_given_up_for_not_being_ready(state, minutes, healthy):
    conditions = [{"type": "Ready", "status": "False", "lastTransitionTime": ago(minutes)}]
    pod = {"metadata": {}, "spec": {}, "status": {"phase": "Running", "conditions": conditions}}
    reading = server_state.read({"state": state, "ReachedInitializingOn": ago(minutes)}, pod, reachable=True, now=NOW)
    assert (reading.state, reading.ready, reading.healthy) == (state, False, healthy)


@pytest.mark.parametrize(
    ("exposure", "host", "command", "url"),
    [
        ("NodePort", "", "ssh -o HostKeyAlias=s -p 22 ada@2001:db8::1", "http://[2001:db8::1]:80/"),
        (
            "NodePort",
            "lab.example.org",
            "ssh -o HostKeyAlias=s -p 22 ada@lab.example.org",
            "http://lab.example.org:80/",
        ),
        ("ClusterIP", "", "ssh -J b@example.org -o HostKeyAlias=s -p 22 ada@2001:db8::1", "http://localhost:8080/"),
    ],
)
def test_the_way_in_follows_the_exposure(settings, exposure, host, command, url):
    settings.PORTAL_POOL_EXPOSURE, settings.PORTAL_POOL_HOST = exposure, host
    settings.PORTAL_SSH_BASTION = "b@example.org"
    ports = [{"name": name, "protocol": "TCP", "port": port} for name, port in (("ssh", 22), ("http-app", 80))]
    ssh, web = connection.to_ports(Server(name="s", address="2001:db8::1", ssh_user="ada", ports=ports))
    assert (ssh.command, web.url) == (command, url)
