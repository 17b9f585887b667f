"""The gateway's process, between people and a small app. The pods' objects are in a real API server."""

import gzip
import hashlib
import re
import time
from datetime import timedelta
from pathlib import Path

import pytest
import requests
import websocket
from django.utils import timezone
from playwright.sync_api import expect

from addons.apps.gateway import addresses, traffic
from addons.apps.gateway.models import GatewaySession, Target
from addons.apps.gateway.proxy.headers import SESSION_COOKIE
from addons.apps.gateway.proxy.server import MAX_OPEN
from addons.pools.models import Pool
from addons.pools.services import claims
from core.actor import SHELL
from core.kube import kinds
from core.sync import queue
from portal.local.state import HOST, free_port
from tenants import services as tenants
from tenants.models import Account
from tenants.workloads import access, sharing
from tests.accessibility import sideways_scrolling
from tests.addons.apps.gateway.app import MEGABYTE, running_app
from tests.addons.apps.gateway.site import PAGE, RECHECK_SECONDS, Person, add_pod, add_service, echoes, mark_ready
from tests.addons.pools.factories import make_pool, template
from tests.factories import actor_of, fresh, make_person, unique
from tests.servers.waiting import wait_until


def test_a_request_and_its_answer_pass_whole_but_for_what_is_ours(ada, app):
    ours = ada.cookie_header(ada.origin)
    assert list(ada.cookies[ada.origin[7:].partition(":")[0]]) == [SESSION_COOKIE]
    sent = {"Cookie": f'a="b c"; {ours}; d=e', "Authorization": "token own", "X-Forwarded-For": "192.0.2.1"}
    body = gzip.compress(b"body")
    seen = ada.send("/x%2Fy//z%0A?q=a+b%20c&q", "PATCH", sent | {"Content-Encoding": "gzip"}, data=body).json()
    assert (seen["method"], seen["target"], seen["size"]) == ("PATCH", "/x%2Fy//z%0A?q=a+b%20c&q", len(body))
    assert seen["headers"]["Cookie"] == 'a="b c"; d=e' and seen["headers"]["Authorization"] == "token own"
    assert f"http://{seen['headers']['Host']}" == ada.origin and "X-Forwarded-For" not in seen["headers"]

    assert ada.send("/packed").content == b"packed"
    assert ada.send("/", "HEAD").headers["Content-Length"] == str(len(ada.send("/").content))
    cookies = [f"{SESSION_COOKIE}=mine; Secure; Path=/", "wide=1; Domain=apps.localhost; Path=/", "plain=2"]
    answer = ada.send("/headers", params=[("Set-Cookie", cookie) for cookie in cookies])
    assert answer.raw.headers.getlist("Set-Cookie") == ["wide=1; Path=/", "plain=2"]
    assert ada.open(path="/lab/tree/caf%C3%A9?x=1").json()["target"] == "/lab/tree/caf%C3%A9?x=1"
    assert not [path for path in app.seen if path.startswith(addresses.OWN_PATHS)]


def test_large_bodies_stream_and_a_broken_download_does_not_look_whole(site, ada):
    def peak():
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{site.process.pid}/status").read_text())[1]) / 1024

    before, size = peak(), 128
    seen = ada.send("/upload", "PUT", data=(MEGABYTE for _ in range(size))).json()
    assert seen["digest"] == hashlib.sha256(MEGABYTE * size).hexdigest()
    download = ada.send(f"/download?megabytes={size}", stream=True)
    assert sum(map(len, download.iter_content(2**20))) == size * 2**20

    connection = ada.connect(subprotocols=["chat"])
    connection.send_binary(MEGABYTE * 24)
    assert len(connection.recv()) == 24 * 2**20 and connection.subprotocol == "chat"
    connection.send("bye")
    assert connection.recv_data(control_frame=True) == (websocket.ABNF.OPCODE_CLOSE, (4321).to_bytes(2))
    assert peak() - before < 16

    with pytest.raises(requests.RequestException):
        ada.send("/download?megabytes=1&break")


def test_nobody_else_gets_in_by_an_address_a_code_or_a_cookie(site, students, app):
    ada, bob = students(2)
    assert ada.open().ok and bob.open().ok and ada.origin != bob.origin
    del app.seen[:]

    assert bob.go(site.url + addresses.open_url(ada.namespace, "web", 80)).status_code == 404
    assert bob.go(f"{ada.origin}/files").status_code == 404
    assert "/sign-in/?next=/open/" in Person(site).go(f"{ada.origin}/files", stop_at="/sign-in/")
    borrowed = {"Cookie": bob.cookie_header(bob.origin)}
    assert bob.send(f"{ada.origin}/files", "POST", borrowed).status_code == 403
    assert ada.send(f"http://{HOST}:{site.port}/", headers={"Cookie": ada.cookie_header(ada.origin)}).status_code == 404

    # Her code is of no use in his browser. It is good once in hers, and only for a minute.
    link = ada.go(addresses.START, stop_at=addresses.ENTER)
    assert "That link has run out" in bob.go(link).text
    state = {"Cookie": "; ".join(one for one in ada.cookie_header(link).split("; ") if "-state-" in one)}
    assert [ada.send(link, headers=state).status_code for _ in range(2)] == [302, 403]
    assert ada.send(link).headers["Location"] == f"{ada.origin}/"  # the Back button
    late = Person(site, ada.account)
    link = late.go(ada.origin, stop_at=addresses.ENTER)
    with site.turn:
        GatewaySession.objects.filter(handed_over=False).update(expires_at=timezone.now())
    assert late.go(link).status_code == 403

    for origin in (bob.origin, "null"):
        assert ada.send("/files", "POST", {"Origin": origin}).status_code == 403
        with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
            ada.connect(origin=origin)
    assert app.seen == []
    assert late.go(f"{ada.origin}/files?a=b").json()["target"] == "/files?a=b"  # a bookmark


def test_access_that_ends_closes_open_connections_and_nobody_elses(site, lab, course, students):
    leaver, suspended, stays = students(3)
    with site.turn:
        teacher = Person(site, make_person(unique("teacher"), {course.name: "manager"}))
    assert teacher.open(namespace=stays.namespace).status_code == 404
    share = {"actor": actor_of(stays.account), "workspace_name": course.name}
    with site.turn:
        sharing.start(**share, tenant=fresh(stays.account.tenant), length=timedelta(hours=1), may_write=True)
        lab.settle()
    assert teacher.open(namespace=stays.namespace).ok
    assert access.visits_to(fresh(stays.account.tenant).personal).get().after["what"] == "open web"

    assert all(person.open().ok for person in (leaver, suspended, stays))
    connections = {person: person.connect() for person in (leaver, suspended, teacher, stays)}
    download = leaver.send("/download?megabytes=0&endless", stream=True)
    assert all(map(echoes, connections.values()))
    with site.turn:
        leaver.client.post("/sign-out/")
        tenants.suspend(actor=SHELL, tenant=suspended.account.tenant)
        sharing.end(**share, tenant=fresh(stays.account.tenant))

    for person in (leaver, suspended, teacher):
        wait_until(lambda person=person: not echoes(connections[person]))
        assert person.send("/files", "POST").status_code == 403
    with pytest.raises(requests.RequestException):
        assert download.content
    assert "/sign-in/" in leaver.go("/", stop_at="/sign-in/")
    assert teacher.go("/").status_code == 404
    assert echoes(connections[stays])


def test_one_persons_connections_are_limited_and_leave_room_for_others(students):
    ada, bob = students(2)
    assert ada.open().ok and bob.open().ok
    held = [ada.connect() for _ in range(MAX_OPEN)]
    assert ada.send("/").status_code == 429 and bob.send("/").ok
    assert all(map(echoes, held))
    held.pop().close()
    wait_until(lambda: ada.send("/").ok)
    for connection in held:
        connection.shutdown()


def test_without_the_web_process_it_closes_and_comes_back_with_it(site, ada):
    connection = ada.connect()
    site.is_up = False
    wait_until(lambda: not echoes(connection))
    answer = ada.send("/", headers=PAGE)
    assert answer.status_code == 503 and "cannot be reached just now" in answer.text and answer.headers["Refresh"]
    site.is_up = True
    assert ada.send("/").ok and echoes(ada.connect())


def test_an_address_that_goes_to_anothers_pod_is_not_reached_from_memory(lab, students, app):
    """Both pods have one address and port here, and the gateway holds a connection to it for the second."""
    ada, bob = students(2)
    with running_app() as first:
        lab.cluster.delete(kinds.POD.path("web", ada.namespace))
        add_pod(lab, ada.namespace, first.port)
        assert ada.open().ok
    lab.cluster.delete(kinds.POD.path("web", ada.namespace))
    lab.cluster.delete(kinds.POD.path("web", bob.namespace))
    add_pod(lab, bob.namespace, first.port)
    time.sleep(RECHECK_SECONDS / 10)  # the age up to which an address is used. Her answer is kept for 20 times that
    with running_app(first.port) as second:
        assert bob.open().ok
        assert "This app is stopped" in ada.send("/hers").text
        assert second.seen == ["/"]

        add_pod(lab, ada.namespace, app.port)
        assert wait_until(lambda: ada.send("/hers").ok and app.seen) == ["/hers"]


def test_the_gateways_own_pages_are_in_the_persons_language_or_else_the_browsers(ada):
    italian = {"Accept": "text/html", "Accept-Language": "it"}
    assert '<html lang="it">' in ada.send(f"{addresses.OWN_PATHS}nowhere", headers=italian).text
    Account.objects.update(language="de")
    assert '<html lang="de">' in ada.open("missing", 80).text


def test_a_page_says_why_a_service_leads_nowhere(lab, ada, app, settings, tmp_path):
    def heading(service, port=80):
        return re.search("<h1>(.*)</h1>", ada.open(service, port).text)[1]

    del app.seen[:]
    assert heading("missing") == heading("web", 81) == "This app is no longer there"
    add_service(lab, ada.namespace, "no-selector", selector={}, ports=[{"port": app.port}])
    assert heading("no-selector", app.port) == "This Service cannot be opened"
    add_service(lab, ada.namespace, "later")
    assert heading("later") == "This app is stopped"
    add_pod(lab, ada.namespace, free_port(), "later", "later", ready=False)
    assert heading("later") == "This app is starting"
    mark_ready(lab, ada.namespace, "later")
    assert heading("later") == "This app does not answer yet"
    assert app.seen == []

    assert ada.open().ok
    connection = ada.connect()
    settings.PORTAL_KUBECONFIG = str(tmp_path / "no-cluster")
    assert heading("web") == "This app cannot be reached just now"
    assert echoes(connection)


def test_messages_count_as_traffic_and_pings_do_not(site, ada):
    connection, long_ago = ada.connect(), timezone.now() - timedelta(hours=3)

    def last():
        with site.turn:
            return traffic.last_traffic(ada.namespace, "web")

    def forget():
        with site.turn:
            Target.objects.update(last_traffic_at=long_ago)

    forget()
    wait_until(lambda: last() > long_ago)  # the opening itself
    forget()
    asked = site.answers
    while site.answers < asked + 2:
        connection.ping("there?")
        assert connection.recv_data(control_frame=True)[0] == websocket.ABNF.OPCODE_PONG
        time.sleep(0.1)
    assert last() == long_ago
    assert echoes(connection)
    wait_until(lambda: last() > timezone.now() - timedelta(minutes=1))


def test_a_pools_http_port_is_its_holders_until_the_release(site, lab, course, app):
    ada, bob = (Person(site, make_person(unique("student"), {course.name: "user"})) for _ in range(2))
    ports = [{"name": "http", "containerPort": app.port}, {"name": "ssh", "containerPort": 22}]
    pool = make_pool(course, standingBy=1, max=1, template=template(ports=ports))

    def server(**wanted):
        queue.mark_due(Pool.objects.all())
        lab.settle()
        return pool.servers.filter(**wanted).first()

    name = wait_until(lambda: (found := server()) and lab.get(kinds.POD, found.name, pool.namespace) and found.name)
    mark_ready(lab, pool.namespace, name)
    wait_until(lambda: server(ready=True))
    claim = claims.claim(actor=actor_of(ada.account), pool=Pool.objects.get(), wait=True)

    link = site.url + addresses.open_url(pool.namespace, name, app.port)
    assert f'href="{link}"' in ada.go(f"{site.url}/servers/").text
    assert bob.go(link).status_code == 404
    assert ada.open(name, 22, pool.namespace).status_code == 404
    assert "Hello from the pod" in ada.open(name, app.port, pool.namespace).text
    connection = ada.connect()
    with site.turn:
        claims.release(actor=actor_of(ada.account), claim=claim)
    wait_until(lambda: not echoes(connection))


FROM_A_SIBLING = """async ([other, portal, cookie]) => {
  document.cookie = `${cookie}=tossed; Domain=apps.localhost; Path=/; Secure`;
  document.cookie = `${cookie}=overwritten; Path=/; Secure`;
  const read = url => fetch(url, {credentials: "include"}).then(answer => answer.ok, () => false);
  const loaded = (tag, src) => new Promise(done => document.body.append(
    Object.assign(document.createElement(tag), {src, onload: done, onerror: done})));
  const socket = origin => new Promise(done => Object.assign(
    new WebSocket(`${origin.replace("http", "ws")}/socket`), {onopen: () => done(true), onerror: () => done(false)}));
  await fetch(`${other}/post`, {method: "POST", mode: "no-cors", credentials: "include"}).catch(() => null);
  await Promise.all(["iframe", "img", "script"].map(tag => loaded(tag, `${other}/${tag}`)));
  await fetch(`${portal}/keys/`, {mode: "no-cors", credentials: "include", redirect: "follow"}).catch(() => null);
  return {
    cookies: document.cookie,
    own: [await read("/own"), await socket(location.origin)],
    others: [await read(`${other}/read`), await socket(other), await read(portal)],
  };
}"""


def test_in_a_browser_an_app_opens_when_ready_and_cannot_use_the_portal_or_a_sibling(site, lab, ada, app, page):
    page.context.add_cookies([{"name": "sessionid", "value": ada.cookies[HOST]["sessionid"], "url": site.url}])
    page.goto(site.url + addresses.open_url(ada.namespace, "web", 80))
    expect(page.locator("h1")).to_have_text("Hello from the pod")

    with running_app() as sibling:
        add_service(lab, ada.namespace, "sibling")
        add_pod(lab, ada.namespace, sibling.port, "sibling", "sibling", ready=False)
        page.set_viewport_size({"width": 320, "height": 640})
        page.goto(site.url + addresses.open_url(ada.namespace, "sibling", 80))
        expect(page.locator("h1")).to_have_text("This app is starting")
        mark_ready(lab, ada.namespace, "sibling")
        expect(page.locator("h1")).to_have_text("Hello from the pod")

        del app.seen[:], site.signed_in_paths[:]
        found = page.evaluate(FROM_A_SIBLING, [ada.origin, site.url, SESSION_COOKIE])
    assert found == {"cookies": "", "own": [True, True], "others": [False, False, False]}
    assert set(app.seen) <= {"/favicon.ico"} and site.signed_in_paths == []

    lab.cluster.delete(kinds.POD.path("web", ada.namespace))
    wait_until(lambda: page.goto(ada.origin).status == 503)
    expect(page.locator("h1")).to_have_text("This app is stopped")
    assert not sideways_scrolling(page)
    assert site.signed_in_paths == []  # her cookie there was still good
