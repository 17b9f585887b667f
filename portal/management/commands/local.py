import logging
import os
import shlex
import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from portal.local.errors import StackError
from portal.local.node.image import IMAGE
from portal.local.platforms import check_platform

if TYPE_CHECKING:
    from portal.local.stack import Stack


class Command(BaseCommand):
    help = "Run the whole system on 127.0.0.1, with real servers, until Ctrl-C."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--dir", type=Path, default=Path(".local"), help="where the state lives (default: .local)")
        parser.add_argument("--port", type=int, default=8000, help="the portal's port (default: 8000)")
        parser.add_argument("--no-demo", action="store_true", help="load no demo data, only the admin account")
        parser.add_argument("--no-keycloak", action="store_true", help="sign in with a password form instead")
        parser.add_argument("--postgres", action="store_true", help="use PostgreSQL in place of SQLite")
        parser.add_argument("--kubeconfig", type=Path, help="use this file's cluster in place of a local one")
        parser.add_argument("--node", action="store_true", help="add a node, so that pods really run (Linux, root)")

    def handle(self, *args: Any, **flags: Any) -> None:
        if not 0 < flags["port"] < 65536:
            raise CommandError(f"--port must be between 1 and 65535, not {flags['port']}.")
        try:
            check_platform()
            self._run(self._stack(flags))
        except StackError as error:
            raise CommandError(str(error)) from error
        except KeyboardInterrupt:
            pass

    def _stack(self, flags: dict[str, Any]) -> "Stack":
        # Imported only once the platform is known to be good: Windows lacks modules that these need.
        from portal.local.application import policy_settings
        from portal.local.stack import Options, Stack

        options = Options(
            port=flags["port"],
            demo=not flags["no_demo"],
            keycloak=not flags["no_keycloak"],
            postgres=flags["postgres"],
            kubeconfig=flags["kubeconfig"],
            node=flags["node"],
            streams=True,
            app_images=True,
            settings=policy_settings(os.environ),
        )
        return Stack(flags["dir"], options)

    def _run(self, stack: "Stack") -> None:
        progress = logging.getLogger("portal.local")
        progress.handlers, progress.propagate = [logging.StreamHandler(self.stdout)], False
        progress.setLevel(logging.INFO)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _interrupt)
        try:
            stack.start()
            progress.info("%s", _welcome(stack))
            while True:
                time.sleep(0.5)
                stack.check()
        except KeyboardInterrupt:
            progress.info("Stopping. The data stays in %s", stack.state.root)
        finally:
            stack.stop()


def _interrupt(*_: object) -> None:
    # make passes a signal on to us that we may have had already, and that must not cut the orderly stop short.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _welcome(stack: "Stack") -> str:
    lines = ["", f"The portal is ready at {stack.application.url}", ""]
    lines += ["Demo sign-ins (username / password)" + ("" if stack.realm else ", without Keycloak") + ":"]
    lines += [f"  {person.username} / {person.password}" for person in stack.people]
    lines += ["", "kubectl, in another terminal:", f"  set -a; . {shlex.quote(str(stack.env_file))}; set +a"]
    lines += ['  "$KUBECTL" get tenants,workspaces,namespaces']
    if stack.node:
        lines += [f"The cluster has a node. It reaches no registry, and has the image {IMAGE}."]
        lines += ["Its ingress proxy is on ports {http} (HTTP) and {https} (HTTPS).".format(**stack.node.ingress_ports)]
        if stack.options.demo:
            lines += ["To try it as the student: join Cloud Computing, and press Start beside JupyterLab."]
    elif not stack.options.kubeconfig:
        lines += ["The cluster has no node: it admits or refuses a pod as a real one does, but runs none."]
    if stack.realm:
        lines += ["", f"Keycloak's console is at {stack.realm.server.url}/admin/ (KEYCLOAK_ADMIN* in that file)."]
    return "\n".join([*lines, "", f"Logs and mail are in {stack.state.root}. Ctrl-C stops everything."])
