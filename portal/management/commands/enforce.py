from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from core.actor import SHELL
from core.sync import enforcement


class Command(BaseCommand):
    help = "Switch an upgraded site from warnings to refusing what is not granted. See `plan` first."
    requires_system_checks = ["portal"]

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--warn", action="store_true", help="Go back to warnings.")

    def handle(self, *args: Any, **options: Any) -> None:
        count = enforcement.switch(actor=SHELL, enforced=not options["warn"])
        state = "only warn" if options["warn"] else "enforce"
        if count:
            self.stdout.write(f"Switched {count} namespaces to {state}. The workers apply this; so does `sync`.")
        else:
            self.stdout.write("No namespace needed switching.")
