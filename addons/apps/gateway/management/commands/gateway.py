import resource
from contextlib import suppress
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from addons.apps.gateway import addresses
from addons.apps.gateway.proxy import server, visits
from core.serving import serve

GRACE_SECONDS = 4  # a WebSocket never ends by itself, and its app connects again to another replica


class Command(BaseCommand):
    help = "Lead signed-in browsers to pods, under PORTAL_APPS_DOMAIN. It needs no database, secret or cluster account."
    requires_system_checks = ["portal"]

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--bind", default="0.0.0.0:8080", help="Address and port (default: %(default)s).")
        parser.add_argument("--web", required=True, help="The web process, such as http://tenant-portal-web.")
        parser.add_argument(
            "--recheck-seconds",
            type=float,
            default=visits.RECHECK_SECONDS,
            help="How often to ask whether a person may stay (default and most: %(default)s).",
        )

    def handle(self, *args: Any, bind: str, web: str, recheck_seconds: float, **options: Any) -> None:
        host, _colon, port = bind.rpartition(":")
        if not addresses.is_on():
            raise CommandError("Set PORTAL_APPS_DOMAIN, here and for the portal's other processes.")
        if not (host and port.isdecimal() and int(port) < 2**16):
            raise CommandError(f"--bind is `{bind}`. Give an address and a port, such as 0.0.0.0:8080.")
        if not web.startswith(("http://", "https://")):
            raise CommandError(f"--web is `{web}`. Give an address such as http://tenant-portal-web.")
        if not 0 < recheck_seconds <= visits.RECHECK_SECONDS:
            raise CommandError(f"--recheck-seconds must be above 0, and {visits.RECHECK_SECONDS} at most.")
        with suppress(ValueError):  # each connection takes two files
            resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        try:
            serve(server.application(web.rstrip("/"), recheck_seconds), bind, grace=GRACE_SECONDS)
        except OSError as error:
            raise CommandError(f"Cannot listen on {bind}: {error.strerror}.") from error
