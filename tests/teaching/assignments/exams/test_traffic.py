import pytest

from core.errors import Refused
from teaching.assignments.exams import traffic

INSIDE = {"to": [{"podSelector": {}}]}


def ports(number):
    return [{"port": number, "protocol": protocol} for protocol in ("UDP", "TCP")]


@pytest.fixture(autouse=True)
def blocked(settings):
    settings.PORTAL_BLOCKED_NETWORKS, settings.PORTAL_BLOCKED_NAMESPACES = ["198.51.100.0/25"], ["vault"]


def test_without_a_list_nothing_leaves_not_even_dns():
    assert traffic.egress([]) == [INSIDE]


@pytest.mark.parametrize(
    ("entry", "rule"),
    [
        (" DNS\r", {"ports": ports(53)}),
        ("192.0.2.7:443", {"to": [{"ipBlock": {"cidr": "192.0.2.7/32"}}], "ports": ports(443)}),
        ("2001:db8::1", {"to": [{"ipBlock": {"cidr": "2001:db8::1/128"}}]}),
        ("[2001:db8::/32]:80", {"to": [{"ipBlock": {"cidr": "2001:db8::/32"}}], "ports": ports(80)}),
        ("198.51.100.9/24", {"to": [{"ipBlock": {"cidr": "198.51.100.0/24", "except": ["198.51.100.0/25"]}}]}),
        ("namespace/wiki", {"to": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "wiki"}}}]}),
    ],
)
def test_an_entry_opens_only_what_it_names(entry, rule):
    assert traffic.egress(traffic.clean([entry, "", entry])) == [INSIDE, rule]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("docs.example.org", "knows no host names"),
        ("https://docs.example.org", "knows no host names"),
        (":443", "not an address"),
        ("192.0.2.7:0", "from 1 to 65535"),
        ("192.0.2.7:http", "from 1 to 65535"),
        ("198.51.100.7", "closed"),
        ("namespace/vault:80", "closed"),
    ],
)
def test_a_bad_entry_is_refused_and_opens_nothing_if_it_is_stored(entry, words):
    with pytest.raises(Refused, match=words):
        traffic.clean([entry])
    assert traffic.egress([entry]) == [INSIDE]
