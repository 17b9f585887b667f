"""People who go on using the portal through the ingress. Nothing is tried twice."""

import threading
from itertools import count

import requests

from tests.deploy.running.site import PATIENCE
from tests.servers.waiting import wait_until

PAUSE_SECONDS = 0.1
ROUNDS_PER_EDIT = 10


class Traffic:
    """In a `with` block, a signed-in student loads their page over and over, and a script adds members to `course`."""

    def __init__(self, site, student, admin, course, prefix):
        self.site, self.student, self.admin, self.course, self.prefix = site, student, admin, course, prefix
        self.failures, self.added, self.answered = [], [], 0
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._over.set()
        self._thread.join()

    def wait_for_more(self):
        before = len(self.added)
        wait_until(lambda: self.failures or len(self.added) > before + 1, PATIENCE)

    def member(self, name):
        person = {"name": name, "firstName": "New", "lastName": name, "email": f"{name}@example.org"}
        return person | {"workspaces": [{"name": self.course, "role": "user"}]}

    def _run(self):
        for number in count():
            if self._over.wait(PAUSE_SECONDS):
                return
            self._send(self.student, "GET", "/", 200)
            name = f"{self.prefix}-{number}"
            if number % ROUNDS_PER_EDIT == 0 and self._send(
                self.admin, "POST", "/api/v1/tenants/", 201, self.member(name)
            ):
                self.added.append(name)

    def _send(self, session, method, path, status, body=None):
        try:
            answer = session.request(method, self.site.url + path, json=body, allow_redirects=False, timeout=120)
        except requests.RequestException as error:
            self.failures.append(f"{method} {path}: {error}")
            return False
        self.answered += 1
        if answer.status_code != status:
            self.failures.append(f"{method} {path}: {answer.status_code} {answer.text[:200]}")
        return answer.status_code == status
