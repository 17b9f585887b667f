"""The whole portal on a real node, and invented people who are signed in to it."""

import json
from dataclasses import dataclass

from django.conf import settings

from portal.local import tls
from portal.local.node import image
from tests.factories import quota, unique
from tests.servers.lab import pod
from tests.servers.waiting import wait_until

PATIENCE = 180
COURSE = "node-lab"
AT_ONCE = 8  # people who are signed in by one process
SIGN_IN = """
import json, sys
from django.test import Client
from tenants.accounts.services import Identity
from tenants.accounts.sign_in import sign_in
keys = {}
for name in json.load(sys.stdin):
    client = Client()
    client.force_login(sign_in(Identity(f"sub-{name}", name, f"{name}@example.org", True, "Test", name)))
    keys[name] = client.session.session_key
print(json.dumps(keys))
"""


@dataclass
class NodePerson:
    site: "NodeSite"
    name: str
    session_key: str

    @property
    def namespace(self):
        return f"tenant-{self.name}"

    def browse(self, new_page, path="/", **options):
        """A browser of their own, signed in, at this path of the portal."""
        page = new_page(**options)
        cookie = {"name": settings.SESSION_COOKIE_NAME, "value": self.session_key, "url": self.site.url}
        page.context.add_cookies([cookie])
        page.goto(self.site.url + path)
        return page

    def get(self, path, **options):
        """One request to the portal, without a browser. It follows no redirect."""
        cookies = {settings.SESSION_COOKIE_NAME: self.session_key}
        with tls.loopback_session() as session:
            return session.get(self.site.url + path, cookies=cookies, allow_redirects=False, timeout=60, **options)

    def kubectl(self, *arguments, **options):
        return self.site.cluster.kubectl("--as", self.name, "-n", self.namespace, *arguments, **options)

    def create(self, body):
        """A namespace takes nothing until its quota is counted, hence the further tries."""

        def created():
            done = self.kubectl("create", "--validate=false", "-f", "-", input=json.dumps(body), check=False)
            assert done.returncode == 0, done.stderr
            return True

        wait_until(created, timeout=PATIENCE)

    def run_pod(self, name, script="sleep 3650d"):
        """A BusyBox pod with the label `app=NAME`. Returns it once it runs."""
        body = {"apiVersion": "v1", "kind": "Pod"} | pod(name, image=image.IMAGE, command=["sh", "-c", script])
        body["metadata"]["labels"] = {"app": name}
        body["spec"]["terminationGracePeriodSeconds"] = 1
        self.create(body)

        def running():
            found = self.site.cluster.get(f"/api/v1/namespaces/{self.namespace}/pods/{name}")
            assert found["status"]["phase"] == "Running", found["status"]
            return found

        return wait_until(running, timeout=PATIENCE)


class NodeSite:
    """All that a `RunningPortal` has: `url`, `api`, `cluster`, `processes`, `stack`, `manage`."""

    def __init__(self, portal):
        self._portal, self._signed_in = portal, []
        self.apps_domain = portal.stack.application.settings["PORTAL_APPS_DOMAIN"]
        course = {"name": COURSE, "prettyName": "Node lab", "quota": quota("4", "8Gi", 3)}
        portal.api.post("workspaces/", json=course).raise_for_status()

    def __getattr__(self, name):
        return getattr(self._portal, name)

    def person(self, role="user", course=COURSE):
        """Someone new in that course, whose namespace has its quota."""
        if not self._signed_in:
            names = json.dumps([unique("person") for _ in range(AT_ONCE)])
            keys = json.loads(self.manage("shell", "-c", SIGN_IN, input=names).stdout.splitlines()[-1])
            self._signed_in = [NodePerson(self, name, key) for name, key in keys.items()]
        person = self._signed_in.pop(0)
        self.api.put(f"workspaces/{course}/members/{person.name}/", json={"role": role}).raise_for_status()
        wait_until(lambda: not self.api.get(f"tenants/{person.name}/").json()["sync"]["pending"], timeout=PATIENCE)
        return person
