"""A web process on a PostgreSQL of its own, without cluster or workers, and ways to get in its way."""

import json
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg

from core.transactions import EDIT_LOCK, IMPORT_LOCK
from portal.local import tls
from portal.local.application import Application
from portal.local.process import Process
from portal.local.state import StackFolder
from tests.servers.portal import Api
from tests.servers.thrift import thrifty
from tests.servers.waiting import wait_until
from tests.upgrades.database import Database

PEOPLE = ("ada", "bob", "cleo", "dan", "eve")
CSRF = "c" * 32
_SEED = f"""
import json
from django.test import Client
from core.actor import SHELL
from portal.tokens import services as tokens
from tests.factories import make_person

def credentials(account):
    client = Client()
    client.force_login(account)
    return tokens.issue(actor=SHELL, account=account, name="test")[1], client.session.session_key

accounts = {{name: make_person(name) for name in {PEOPLE}}} | {{"admin": tokens.operator_account()}}
print(json.dumps({{name: credentials(account) for name, account in accounts.items()}}))
"""


class WebOnPostgres:
    def __init__(self, folder):
        self.state = StackFolder(folder)
        self.postgres = thrifty(Database(self.state))
        self.application = Application(self.state, {"PORTAL_DATABASE_URL": self.postgres.url}, workers=0)
        self.url, self.web = self.application.url, self.application.processes["web"]
        self.threads = ThreadPoolExecutor(40)

    def start(self):
        self.postgres.process.start()
        self.application.migrate()
        self.web.launch()
        self.credentials = json.loads(self.python(_SEED))
        self.web.wait_ready()

    def stop(self):
        self.web.kill()
        self.postgres.stop()
        self.threads.shutdown()

    def python(self, code, **env):
        return self.application.manage("shell", "--no-imports", "-c", textwrap.dedent(code), env=env).stdout

    @contextmanager
    def running(self, code, **env):
        command = [sys.executable, "-m", "portal", "shell", "--no-imports", "-c", textwrap.dedent(code)]
        process = Process("script", command, self.state.root, self.state.log("script"), env=self.application.env | env)
        process.launch()
        try:
            yield process
        finally:
            process.kill()

    def api(self, who="admin"):
        return Api(self.url, self.credentials[who][0])

    def cookies(self, who):
        return {"sessionid": self.credentials[who][1], "csrftoken": CSRF}

    def page(self, who, path, form=None):
        """A GET, or with `form` a POST, in this person's session."""
        method, data = ("GET", None) if form is None else ("POST", {"csrfmiddlewaretoken": CSRF, **form})
        with tls.loopback_session() as session:
            options = {"data": data, "cookies": self.cookies(who), "allow_redirects": False, "timeout": 90}
            return session.request(method, self.url + path, **options)

    def sql(self, query, *values):
        with psycopg.connect(self.postgres.url, autocommit=True) as connection:
            cursor = connection.execute(query, values or None)
            return [row[0] for row in cursor] if cursor.description else None

    @contextmanager
    def holding(self, *statements):
        """An open transaction without time limits. By default it has the locks of a change."""
        with psycopg.connect(self.postgres.url) as connection:
            for statement in statements or [f"SELECT pg_advisory_xact_lock({key})" for key in (IMPORT_LOCK, EDIT_LOCK)]:
                connection.execute(statement)
            yield

    def wait_for_waiters(self, count):
        wait_until(lambda: self.sql("SELECT count(*) FROM pg_locks WHERE NOT granted")[0] >= count)

    def race(self, *calls):
        """The calls' answers. Each has done all that it does before it takes a lock, before any gets one."""
        with self.holding():
            futures = []
            for call in calls:
                futures.append(self.threads.submit(call))
                self.wait_for_waiters(len(futures))
        return [future.result() for future in futures]
