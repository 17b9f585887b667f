from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.errors import Refused
from portal.signin import emergency


class Command(BaseCommand):
    help = "Print a single-use link that signs an admin in without Keycloak."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--reason", default="", help="Who needs it and why, for the audit trail.")

    def handle(self, *args: Any, reason: str, **options: Any) -> None:
        try:
            link = emergency.issue(reason)
        except Refused as refusal:
            raise CommandError(f"--reason: {refusal.message}") from None
        self.stderr.write(
            f"Open this link within {emergency.LINK_MINUTES} minutes. "
            f"It works once, and the session lasts {emergency.SESSION_MINUTES} minutes.",
            style_func=str,
        )
        self.stdout.write(link)
