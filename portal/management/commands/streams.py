import re
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from core import serving
from core.kube import connection
from tenants.streams import server


class Command(BaseCommand):
    help = "Carry terminals, followed logs and downloads. The site's proxy must send /streams/ here."
    requires_system_checks = ["portal"]

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--bind", default="0.0.0.0:8001", help="Address and port (default: %(default)s).")
        parser.add_argument(
            "--grace",
            type=float,
            default=serving.GRACE_SECONDS,
            help="Seconds that downloads get after SIGTERM (default: %(default)s).",
        )

    def handle(self, *args: Any, bind: str, grace: float, **options: Any) -> None:
        if not re.fullmatch(r".+:\d{1,5}", bind):
            raise CommandError(f"--bind is `{bind}`. Give an address and a port, such as 0.0.0.0:8001.")
        connection.preload()
        try:
            serving.serve(server.application(), bind, grace=grace)
        except (OSError, OverflowError) as error:
            raise CommandError(f"Cannot listen on {bind}: {error}") from error
