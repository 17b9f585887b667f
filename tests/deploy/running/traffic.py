"""People who go on using the portal through the ingress. Nothing is tried twice."""

import threading
from itertools import count

import requests

from tests.deploy.running.site import PATIENCE
from tests.servers.waiting import wait_until

PAUSE_SECONDS = 0.1
EDIT_PAUSE_SECONDS = 1


class Traffic:
    """In a `with` block, a signed-in student loads their page over and over.

    Meanwhile a script adds members to `course`, and then changes each one's last name.
    """

    def __init__(self, site, student, admin, course, prefix):
        self.site, self.student, self.admin, self.course, self.prefix = site, student, admin, course, prefix
        self.failures, self.added = [], {}  # the last name that each must end up with
        self._over = threading.Event()
        self._threads = [threading.Thread(target=work) for work in (self._read, self._edit)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._over.set()
        for thread in self._threads:
            thread.join()

    def wait_for_more(self):
        before = len(self.added)
        wait_until(lambda: self.failures or len(self.added) > before + 1, PATIENCE)

    def member(self, name):
        person = {"name": name, "firstName": "New", "lastName": name, "email": f"{name}@example.org"}
        return person | {"workspaces": [{"name": self.course, "role": "user"}]}

    def _read(self):
        while not self._over.wait(PAUSE_SECONDS):
            self._send(self.student, "GET", "/", 200)

    def _edit(self):
        for number in count():
            name = f"{self.prefix}-{number}"
            self._send(self.admin, "POST", "/api/v1/tenants/", 201, self.member(name))
            is_over = self._over.wait(EDIT_PAUSE_SECONDS)
            self._send(self.admin, "PATCH", f"/api/v1/tenants/{name}/", 200, {"lastName": f"Changed {number}"})
            self.added[name] = f"Changed {number}"
            if is_over:
                return

    def _send(self, session, method, path, status, body=None):
        try:
            answer = session.request(method, self.site.url + path, json=body, allow_redirects=False, timeout=120)
        except requests.RequestException as error:
            self.failures.append(f"{method} {path}: {error}")
            return
        if answer.status_code != status:
            self.failures.append(f"{method} {path}: {answer.status_code} {answer.text[:200]}")
