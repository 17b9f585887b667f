"""The gateway's pure rules: host names, which pod, which requests, and which headers."""

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st
from multidict import CIMultiDict

from addons.apps.gateway import addresses, checks, places
from addons.apps.gateway.places import Obstacle, Place
from addons.apps.gateway.proxy import headers, websockets

OWN, SIBLING = "https://a.apps.example.net", "https://b.apps.example.net"
SOCKET = {"Connection": "keep-alive, Upgrade", "Upgrade": "websocket"}
OURS = headers.SESSION_COOKIE


@pytest.fixture(autouse=True)
def domain(settings):
    settings.PORTAL_URL, settings.PORTAL_APPS_DOMAIN = "https://lab.example.org", "apps.example.net"


@seed(21)
@given(service=st.from_regex(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?", fullmatch=True), port=st.integers(1, 65535))
def test_every_target_gets_one_valid_label_of_its_own(service, port):
    label = addresses.new_label(service, port)
    assert addresses.label_of(f"{label}.apps.example.net") == label and "--" not in label
    assert label != addresses.new_label(service, port)


@pytest.mark.parametrize(
    "host", ["apps.example.net", "a.bb.apps.example.net", "bb.apps.example.net.example.org", "bb.appsXexample.net", ""]
)
def test_no_other_host_is_a_targets(host):
    assert addresses.label_of(host) == ""


@pytest.mark.parametrize(
    ("path", "safe"),
    [
        ("/lab?x=%20#y", "/lab?x=%20#y"),
        ("/café\r\nX: y", "/caf%C3%A9%0D%0AX:%20y"),
        *((path, "/") for path in ("", "@example.org", ".example.org", "https://example.org", "/.portal/start")),
        ("/" + "x" * 1000, "/"),
    ],
)
def test_a_hand_over_leads_only_to_a_path_of_the_target(path, safe):
    assert addresses.safe_path(path) == safe


@pytest.mark.parametrize(
    ("domain_text", "is_valid"),
    [
        *((text, True) for text in ("", "example-apps.org", "apps.localhost:20001")),
        *((text, False) for text in ("*.example.org", "https://example.org", "localhost", "192.0.2.7", "a.org:443")),
        *((text, False) for text in ("a.org:", "a.org:70000", "a.org/", "a." * 100 + "org")),
    ],
)
def test_a_bad_domain_is_named(settings, domain_text, is_valid):
    settings.PORTAL_APPS_DOMAIN = domain_text
    assert [error.msg for error in checks.check()] == ([] if is_valid else ["PORTAL_APPS_DOMAIN is not valid."])


def service(**spec):
    return {"spec": {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}], **spec}}


def pod(name="web", at="2030-01-01T00:00:00Z", ready="True", metadata=None, spec=None, **status):
    status = {"phase": "Running", "podIP": "10.0.0.2", "hostIP": "192.0.2.7", **status}
    return {
        "metadata": {"name": name, "uid": name, "creationTimestamp": at, **(metadata or {})},
        "spec": {"containers": [{"ports": [{"name": "http", "containerPort": 3000}]}], **(spec or {})},
        "status": status | {"conditions": [{"type": "Ready", "status": ready}]},
    }


@pytest.mark.parametrize(
    ("found", "obstacle"),
    [
        (None, Obstacle.GONE),
        (service(ports=[{"port": 80, "protocol": "UDP"}]), Obstacle.GONE),
        (service(type="ExternalName", externalName="example.org"), Obstacle.NO_PODS),
        (service(selector={}), Obstacle.NO_PODS),
        (service(clusterIP="None"), None),
    ],
)
def test_only_a_service_that_selects_pods_leads_anywhere(found, obstacle):
    assert places.obstacle_of(found, 80) == obstacle


@pytest.mark.parametrize(
    ("only", "obstacle"),
    [
        (pod(spec={"hostNetwork": True}), Obstacle.NO_PODS),
        (pod(podIP="192.0.2.7"), Obstacle.STARTING),
        (pod(ready="False"), Obstacle.STARTING),
        (pod(phase="Pending"), Obstacle.STARTING),
        (pod(podIP="198.51.100.1"), Obstacle.STARTING),
        # Each of these keeps an address in its status that is, or is about to be, another pod's.
        (pod(phase="Succeeded"), Obstacle.STOPPED),
        (pod(phase="Failed"), Obstacle.STOPPED),
        (pod(metadata={"deletionTimestamp": "2030-01-01T00:00:00Z"}), Obstacle.STOPPED),
    ],
)
def test_only_a_ready_pod_with_an_address_of_its_own_is_chosen(settings, only, obstacle):
    settings.PORTAL_BLOCKED_NETWORKS = ["198.51.100.0/24", "2001:db8::/32"]
    assert places.choose(service(), 80, [only]) == Place(obstacle=obstacle)


def test_the_oldest_ready_pod_is_chosen_at_the_port_that_the_service_names():
    pods = [pod("new", "2030-01-03T00:00:00Z"), pod("old", "2030-01-02T00:00:00Z"), pod("unready", ready="False")]
    assert places.choose(service(), 80, pods) == Place("old", "10.0.0.2", 8080)
    assert places.choose(service(publishNotReadyAddresses=True), 80, pods).pod == "unready"
    assert places.choose(service(ports=[{"port": 80, "targetPort": "http"}]), 80, pods).port == 3000
    assert places.choose(service(ports=[{"port": 80, "targetPort": "htp"}]), 80, pods).obstacle == Obstacle.NO_PODS


def fetch(site, mode, destination="empty"):
    return {"Sec-Fetch-Site": site, "Sec-Fetch-Mode": mode, "Sec-Fetch-Dest": destination}


@pytest.mark.parametrize(
    ("method", "sent", "is_foreign"),
    [
        ("GET", {}, False),
        ("GET", fetch("cross-site", "navigate", "document"), False),
        ("GET", fetch("cross-site", "navigate", "document") | {"Origin": "null"}, False),
        ("GET", fetch("cross-site", "navigate"), False),  # passed on by the app's service worker
        ("GET", fetch("same-origin", "navigate", "iframe"), False),
        ("POST", fetch("same-origin", "navigate", "document") | {"Origin": "null"}, False),
        ("POST", {"Origin": OWN}, False),
        ("GET", SOCKET | {"Origin": OWN}, False),
        ("GET", SOCKET, True),
        ("GET", SOCKET | {"Origin": SIBLING}, True),
        ("GET", fetch("same-site", "navigate", "iframe"), True),
        ("GET", fetch("same-site", "no-cors", "script"), True),
        ("POST", fetch("same-site", "no-cors"), True),
        ("POST", fetch("same-site", "navigate", "document") | {"Origin": "null"}, True),
        ("OPTIONS", fetch("same-site", "cors") | {"Origin": SIBLING}, True),
        ("POST", {"Origin": SIBLING}, True),
        ("POST", {"Origin": OWN.replace("https", "http")}, True),
    ],
)
def test_another_origin_may_only_link_to_a_target(method, sent, is_foreign):
    assert headers.is_foreign(method, CIMultiDict(sent), OWN) == is_foreign


@pytest.mark.parametrize("line", [f"{OURS.lower()}=x", f"\xa0{OURS}=x", f"a=b,{OURS}=x", f"{OURS}=x; {OURS}=y"])
def test_no_cookie_that_a_sibling_can_set_passes_for_ours(line):
    assert headers.cookie_named(CIMultiDict(Cookie=line), OURS) == ""


@pytest.mark.parametrize(
    ("cookie", "kept"),
    [
        ("a=domain=b; dOmAiN = .example.net;Secure; Domain=apps.example.net", ["a=domain=b;Secure"]),
        ("__Host-own=1; Secure; Path=/", ["__Host-own=1; Secure; Path=/"]),
        *((f"{start}=x", []) for start in (OURS, f" {OURS.upper()}", f"= {OURS}", "__Host-portal-state-1")),
    ],
)
def test_a_pods_cookies_stay_on_its_host_and_off_ours(cookie, kept):
    assert headers.for_browser(CIMultiDict({"set-cookie": cookie})).getall("Set-Cookie", []) == kept


def test_a_pod_cannot_undo_its_isolation_or_instruct_the_proxy_in_front():
    sent = {
        "Content-Security-Policy": "frame-ancestors *",
        "Cross-Origin-Resource-Policy": "cross-origin",
        "Cache-Control": "public, max-age=60",
        "Clear-Site-Data": '"cookies"',
        "X-Accel-Redirect": "/internal",
        "Connection": "X-Hop, Content-Length",
        "X-Hop": "1",
        "Content-Length": "2",
    }
    passed = headers.for_browser(CIMultiDict(sent))
    assert passed.getall("Content-Security-Policy") == ["frame-ancestors *", "frame-ancestors 'self'"]
    assert (passed["Cross-Origin-Resource-Policy"], passed["Cache-Control"]) == ("same-origin", "private, max-age=60")
    assert [name for name in list(sent)[3:] if name in passed] == ["Content-Length"]


@pytest.mark.parametrize(
    ("data", "is_heartbeat"),
    [
        (b"\x89\x00", True),
        (b"\x8a\x81mask!", True),
        (b"\x81\x01a", False),
        (b"\x89\x00\x81\x01a", False),
        (b"\x89", False),
    ],
)
def test_only_a_lone_ping_or_pong_is_no_traffic(data, is_heartbeat):
    assert websockets.is_heartbeat(data) == is_heartbeat
