"""The portal's own processes: the web server, Celery workers, beat, the watcher, and those that are asked for."""

import os
import re
import subprocess
import sys
import time
from collections import ChainMap
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from portal.local import tls
from portal.local.errors import StackError
from portal.local.process import INHERITED, LocalServer, Process
from portal.local.state import HOST, StackFolder
from portal.settings.options import ALL_ADDONS

PACKAGE_PARENT = Path(__file__).resolve().parents[2]
INTERPRETER_NEEDS = ("LANG", "LC_ALL", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
GATEWAY_NEEDS = ("PORTAL_URL", "PORTAL_APPS_DOMAIN", "PORTAL_SITE_NAME", "PORTAL_SUPPORT_CONTACT", "PORTAL_LOG_LEVEL")
GUNICORN_FLAGS = ("--threads=8", "--graceful-timeout=2", "--no-control-socket")
WORKER_FLAGS = ("--pool=prefork", "--concurrency=4", "--without-gossip", "--without-mingle", "--without-heartbeat")

# Beginnings of the settings that say where servers are and how to get in. A shell may hold production's.
WIRING = (
    "PORTAL_ADMIN_ROLE",
    "PORTAL_API_TOKEN",
    "PORTAL_APPS_DOMAIN",
    "PORTAL_CLUSTER_",
    "PORTAL_DATABASE_",
    "PORTAL_EMAIL_",
    "PORTAL_KEYCLOAK_",
    "PORTAL_KUBECONFIG",
    "PORTAL_NAMESPACE=",
    "PORTAL_OIDC_",
    "PORTAL_REDIS_",
    "PORTAL_SECRET_KEY",
    "PORTAL_STREAMS_PORT",
    "PORTAL_SUPPORT_ROLE",
    "PORTAL_TOKEN_NAMESPACE",
    "PORTAL_URL",
)


def policy_settings(environ: Mapping[str, str]) -> dict[str, str]:
    """The user's own PORTAL_* settings that the stack honours: caps, limits, times and the like."""
    return {
        name: value
        for name, value in environ.items()
        if name.startswith("PORTAL_") and not f"{name}=".startswith(WIRING)
    }


def interpreter_env() -> dict[str, str]:
    """What a Python process needs to run our code."""
    inherited = {name: os.environ[name] for name in (*INHERITED, *INTERPRETER_NEEDS) if name in os.environ}
    return inherited | {"PYTHONPATH": str(PACKAGE_PARENT), "PYTHONUNBUFFERED": "1"}


class Application(LocalServer):
    """`settings` names the servers to use. A process reads `env` when it starts, so a change needs a restart."""

    def __init__(self, state: StackFolder, settings: Mapping[str, str], *, workers: int = 1) -> None:
        super().__init__()
        self.state = state
        self.folder = state.folder("portal")
        self.mail_folder = state.folder("mail")
        self.url = self.url_for(state)
        self.settings = {
            "DJANGO_SETTINGS_MODULE": "portal.settings.local",
            "PORTAL_URL": self.url,
            "PORTAL_SECRET_KEY": state.secret("django"),
            "PORTAL_DATABASE_URL": f"sqlite:///{quote(str(self.folder / 'db.sqlite3'))}",
            "PORTAL_EMAIL_URL": f"filemail:///{quote(str(self.mail_folder))}",
            "PORTAL_ADDONS": ",".join(ALL_ADDONS),
            "PORTAL_DIGEST_SECONDS": "0",  # whoever tries the portal looks for the mail straight away
            **settings,
        }
        self.env = interpreter_env() | self.settings
        self.env["CELERY_SKIP_CHECKS"] = "1"  # `migrate` has just run them

        web = self._add("web", "gunicorn", "portal.wsgi", f"--bind={HOST}:{state.port('web')}", *GUNICORN_FLAGS)
        web.is_ready = self._serves
        for number in range(1, workers + 1):
            self._add_celery(f"worker-{number}", "[queues]", "worker", f"--hostname=worker-{number}", *WORKER_FLAGS)
        self._add_celery("beat", "Configuration", "beat", "--schedule=beat-schedule")
        self._add("watcher", "portal", "watch")

    @staticmethod
    def url_for(state: StackFolder) -> str:
        return f"http://{HOST}:{state.port('web')}"

    def add_streams(self) -> None:
        port = self.state.port("streams")
        self.settings["PORTAL_STREAMS_PORT"] = self.env["PORTAL_STREAMS_PORT"] = str(port)
        process = self._add("streams", "portal", "streams", f"--bind={HOST}:{port}", "--grace=2")
        process.is_ready = lambda: self._answers(f"http://{HOST}:{port}/healthz")

    def add_gateway(self, wrapper: Sequence[str] = (), address: str = HOST) -> Process:
        """`wrapper` starts it where it reaches pods, and `address` is its own there. It is given no secret."""
        port = self.state.port("gateway")
        command = [*wrapper, sys.executable, "-m", "portal", "gateway", f"--bind={address}:{port}", f"--web={self.url}"]
        env = interpreter_env() | {"PORTAL_ADDONS": "apps", "PORTAL_LOG_FORMAT": "text"}
        env |= {name: self.env[name] for name in GATEWAY_NEEDS if name in self.env}

        def serves() -> bool:
            with tls.loopback_session() as session:
                return session.get(f"http://{HOST}:{port}/healthz", timeout=30).ok

        return self.add(Process("gateway", command, self.folder, self.state.log("gateway"), serves, env))

    def migrate(self) -> None:
        self.manage("migrate", "--no-input")

    def prepare(self, *, demo: bool) -> str:
        """Load the demo data, once. Returns an admin's API token: the last start's, if that is still good."""
        previous = {"PORTAL_API_TOKEN": self.state.recall("api-token") or ""}
        token = self.manage("prepare_local", *(["--demo"] if demo else []), env=previous).stdout.splitlines()[-1]
        self.state.remember("api-token", token)
        return token

    def manage(
        self, *args: str, env: Mapping[str, str] | None = None, input: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Run `tenant-portal ARGS` on this stack."""
        command, environ = [sys.executable, "-m", "portal", *args], self.env | dict(env or {})
        done = subprocess.run(command, cwd=self.folder, env=environ, input=input, capture_output=True, text=True)
        if check and done.returncode:
            raise StackError(f"`tenant-portal {args[0]}` failed:\n{done.stdout}{done.stderr}".strip())
        return done

    def start(self) -> None:
        for process in self.processes.values():
            process.launch()
        for process in self.processes.values():
            process.wait_ready()

    def wait_synced(self, api_token: str, seconds: float = 90) -> None:
        """Give the workers time to empty the queue. What is still pending then shows in the portal as such."""
        deadline = time.monotonic() + seconds
        with tls.loopback_session() as session:
            session.headers["Authorization"] = f"Bearer {api_token}"
            while time.monotonic() < deadline and all(process.running for process in self.processes.values()):
                metrics = session.get(f"{self.url}/metrics", timeout=60).text
                if not re.search(r"^portal_queue_depth\S* [1-9]", metrics, re.MULTILINE):
                    return
                time.sleep(0.5)

    def stop(self) -> None:
        for process in self.processes.values():
            process.ask_to_stop()
        for process in self.processes.values():
            process.wait_stopped()

    def _add(self, name: str, module: str, *args: str) -> Process:
        command = [sys.executable, "-m", module, *args]
        env = ChainMap({"PGAPPNAME": name}, self.env)  # so that PostgreSQL can say whose a query is
        return self.add(Process(name, command, self.folder, self.state.log(name), env=env, stop_seconds=10))

    def _add_celery(self, name: str, banner: str, *args: str) -> None:
        process = self._add(name, "celery", "--app=portal.celery", *args)
        process.is_ready = lambda: banner in process.output()

    def _serves(self) -> bool:
        return self._answers(f"{self.url}/readyz")

    @staticmethod
    def _answers(url: str) -> bool:
        with tls.loopback_session() as session:
            return session.get(url, timeout=30).ok
