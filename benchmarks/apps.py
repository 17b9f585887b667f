"""From Start to JupyterLab's page, beside `kubectl apply` of the same objects. It runs a node, so it needs root.

Both sides end when that page has been received. The portal's side goes as a browser does: the button, the progress page
at the pace that it asks for, and the gateway's hand-over. The other side asks the pod itself, as soon as it is ready.
"""

import html
import json
import re
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from statistics import median
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests

from benchmarks.report import Report, say
from benchmarks.site import COURSE, Site, fresh_site, people, wait_until
from core.kube import kinds, metadata
from portal.local import tls
from portal.local.node import relay
from portal.local.state import HOST

STUDENT, NAMESPACE, PORT = "a00000", "tenant-a00000", 8888
APP = f"workspaces/{COURSE}/apps/notebook/"
PAGE = "jupyter-config-data"  # which JupyterLab's own page has
SIGN_IN = f"""
from django.test import Client
from tenants.accounts.services import Identity
from tenants.accounts.sign_in import sign_in
client = Client()
client.force_login(sign_in(Identity("{STUDENT}", "{STUDENT}", "{STUDENT}@example.org", True, "Test", "Test", False)))
print(client.session.session_key)
"""


class _Browser:
    """Keeps each host's cookies, and leads the apps' hosts to loopback as a real one does."""

    def __init__(self, site: Site, session_key: str) -> None:
        self.site = site
        self.cookies: dict[str, dict[str, str]] = {urlsplit(site.url).netloc: {"sessionid": session_key}}

    def send(self, url: str, form: dict[str, str] | None = None) -> tuple[str, requests.Response]:
        """Where it ends up, and the answer there."""
        there = urlsplit(url)
        cookies = self.cookies.setdefault(there.netloc, {})
        headers = {"Host": there.netloc, "Cookie": "; ".join(map("=".join, cookies.items())), "Accept": "text/html"}
        local = there._replace(netloc=f"{HOST}:{there.port}").geturl()
        with tls.loopback_session() as session:
            answer = session.request(
                "POST" if form else "GET", local, data=form, headers=headers, allow_redirects=False, timeout=60
            )
        for header in answer.raw.headers.getlist("Set-Cookie"):
            name, _, value = header.partition(";")[0].partition("=")
            cookies[name] = value
        answer.raise_for_status()
        return self.send(urljoin(url, answer.headers["Location"])) if answer.is_redirect else (url, answer)


def _found(pattern: str, answer: requests.Response) -> str:
    match = re.search(pattern, answer.text)
    return html.unescape(match[1]) if match else ""


def _by_the_portal(browser: _Browser) -> float:
    site = browser.site
    token = _found(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.send(f"{site.url}/apps/")[1])
    started = time.monotonic()
    url, page = browser.send(f"{site.url}/apps/start/{COURSE}/notebook/", {"csrfmiddlewaretoken": token})
    while not (onward := _found(r'href="([^"]+)" data-go-on', page)):
        assert "It opens here" in page.text and time.monotonic() < started + 300, page.text
        time.sleep(float(_found(r'hx-trigger="every ([\d.]+)s', page)))
        page = browser.send(url)[1]
    assert PAGE in browser.send(site.url + onward)[1].text
    return time.monotonic() - started


def _pods(site: Site) -> list[Any]:
    return site.listed(kinds.POD.path(namespace=NAMESPACE))


def _serves(site: Site) -> bool:
    assert site.stack.node
    for pod in _pods(site):
        if any(one["type"] == "Ready" and one["status"] == "True" for one in pod["status"].get("conditions", ())):
            with suppress(OSError), closing(HTTPConnection(HOST)) as client:
                client.sock = relay.sockets_in(site.stack.node.network)()
                client.sock.connect((pod["status"]["podIP"], PORT))
                client.request("GET", "/lab")
                return PAGE in client.getresponse().read().decode()
    return False


def _copies(site: Site) -> str:
    """What the portal has made, under another name."""
    items = []
    for kind in (kinds.CLAIM, kinds.SERVICE, kinds.DEPLOYMENT):
        [live] = site.listed(f"{kind.path(namespace=NAMESPACE)}?labelSelector={metadata.APP}")
        spec = {key: value for key, value in live["spec"].items() if not key.startswith(("volumeName", "clusterIP"))}
        items.append(kind.new(kinds.name_of(live), NAMESPACE, spec=spec))
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items}).replace(kinds.name_of(live), "bare")


def _by_kubectl(site: Site, objects: str) -> float:
    started = time.monotonic()
    site.cluster.kubectl("apply", "--as", STUDENT, "-f", "-", input=objects)
    wait_until(lambda: _serves(site))
    seconds = time.monotonic() - started
    site.cluster.kubectl("scale", "deployment/bare", "--replicas=0", "-n", NAMESPACE)
    wait_until(lambda: not _pods(site), 0.2)
    return seconds


def measure(report: Report) -> None:
    with fresh_site(node=True, app_images=True) as site:
        site.add(people("a", 1))
        browser = _Browser(site, site.stack.application.manage("shell", "-c", SIGN_IN).stdout.split()[-1])
        site.api("POST", f"workspaces/{COURSE}/apps/", {"name": "notebook", "preset": "jupyterlab"})
        site.wait_synced()
        pairs, objects = [], ""
        for _ in range(1 + report.runs):
            ours = _by_the_portal(browser)
            objects = objects or _copies(site)
            site.session.post(f"{site.url}/api/v1/{APP}stop/", json={"tenant": STUDENT}, timeout=60).raise_for_status()
            wait_until(lambda: not _pods(site), 0.2)
            pairs.append((ours, _by_kubectl(site, objects)))
            say("Start: {:.1f} s, kubectl apply: {:.1f} s".format(*pairs[-1]))
    for what, runs in (("the first time, one run", pairs[:1]), ("with its home folder there", pairs[1:])):
        ours, bare = map(median, zip(*runs, strict=True))
        report.add(
            f"Start to JupyterLab's page, {what}", ours / bare, 1.5, "× bare", f"{ours:.1f} s; kubectl {bare:.1f} s"
        )
