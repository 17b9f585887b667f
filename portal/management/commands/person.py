from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.actor import SHELL
from core.errors import NotFound, Refused
from portal.privacy import services


class Command(BaseCommand):
    help = "Export or erase all that the portal holds about one person."
    requires_system_checks = ["portal"]

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        export = actions.add_parser("export", help="Print it as JSON.")
        erase = actions.add_parser("erase", help="Purge a deleted tenant, and take the person out of every table.")
        erase.add_argument("--yes", action="store_true", help="Go ahead, although this cannot be undone.")
        for action in (export, erase):
            action.add_argument("who", help="A tenant's name, a username or an e-mail address.")

    def handle(self, *args: Any, action: str, who: str, yes: bool = False, **options: Any) -> None:
        try:
            if action == "export":
                if hasattr(self.stdout, "reconfigure"):
                    self.stdout.reconfigure(encoding="utf-8")  # whatever the locale
                self.stdout.write(services.export(actor=SHELL, who=who))
                return
            if not yes:
                raise CommandError("This destroys their volumes and cannot be undone. Add --yes to go ahead.")
            erased = services.erase(actor=SHELL, who=who)
        except (Refused, NotFound) as refusal:
            raise CommandError(refusal) from None
        done = "The workers erase them once their namespaces are gone." if erased.pending else "Erased."
        self.stdout.write(f"{done} The audit trail calls them {erased.pseudonym}.")
