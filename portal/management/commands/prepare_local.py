import os
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.actor import SHELL
from portal.local import demo
from portal.tokens import services as tokens


class Command(BaseCommand):
    help = "Used by `local`: load the demo data once, and print an admin's API token."
    requires_system_checks = ["portal"]

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--demo", action="store_true", help="Load the demo workspaces and people.")

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.LOCAL_STACK:
            raise CommandError("This is for the local stack only.")
        if options["demo"]:
            demo.load()
        account = (options["demo"] and demo.admin_account()) or tokens.operator_account()
        secret = os.environ.get("PORTAL_API_TOKEN", "")
        if not tokens.find(secret):
            _, secret = tokens.issue(actor=SHELL, account=account, name="local stack", days=tokens.MAX_DAYS)
        self.stdout.write(secret)
