"""The egress rules as they are built and stored. No test runs a network plugin, and none sends a packet."""

from ipaddress import ip_address, ip_network

import pytest

from core.kube import kinds, manifests
from tests.factories import make_tenant, make_workspace, unique


def is_open(rules, address, port=443):
    """As the NetworkPolicy specification reads these rules, for an address outside the cluster."""

    def matches(block):
        inside = [ip_address(address) in ip_network(text) for text in (block["cidr"], *block.get("except", ()))]
        return inside[0] and not any(inside[1:])

    return any(
        ("ports" not in rule or any(one["port"] == port for one in rule["ports"]))
        and ("to" not in rule or any(matches(peer["ipBlock"]) for peer in rule["to"] if "ipBlock" in peer))
        for rule in rules
    )


@pytest.fixture
def blocked(settings):
    settings.PORTAL_BLOCKED_NETWORKS = ["192.0.2.0/24", "2001:db8::1"]
    settings.PORTAL_BLOCKED_NAMESPACES = ["storage"]


def test_blocked_networks_are_closed_but_for_dns_and_the_rest_is_open(blocked):
    rules = manifests.egress()
    assert not is_open(rules, "192.0.2.7") and not is_open(rules, "2001:db8::1")
    assert is_open(rules, "192.0.2.7", 53) and is_open(rules, "198.51.100.1") and is_open(rules, "2001:db8::2")
    own, others = rules[0]["to"][:2]
    assert own == {"podSelector": {}} and others["namespaceSelector"]["matchExpressions"][0]["values"] == ["storage"]


def test_a_whole_family_can_be_closed_and_nothing_blocked_needs_no_rule(settings):
    settings.PORTAL_BLOCKED_NETWORKS = ["::/0"]
    assert not is_open(manifests.egress(), "2001:db8::2") and is_open(manifests.egress(), "198.51.100.1")
    settings.PORTAL_BLOCKED_NETWORKS = []
    assert manifests.egress() == []


def test_every_namespace_gets_the_rules_and_they_follow_the_setting(lab, settings, blocked):
    tenant, course = make_tenant(unique("ada"), createSandbox=True), make_workspace(unique("course"))

    def stored():
        lab.sync()
        assert lab.plan() == []
        names = (tenant.personal.name, tenant.sandbox.name, course.namespace.name)
        specs = [item["spec"] for name in names for item in lab.get(kinds.NETWORK_POLICY, "", name)["items"]]
        return [(spec["podSelector"], spec.get("egress")) for spec in specs if "Egress" in spec["policyTypes"]]

    assert stored() == [({}, manifests.egress())] * 3
    settings.PORTAL_BLOCKED_NETWORKS = settings.PORTAL_BLOCKED_NAMESPACES = []
    assert stored() == []
