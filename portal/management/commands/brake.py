from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.actor import SHELL
from core.errors import Refused
from core.sync import brake
from core.sync.models import Hold


class Command(BaseCommand):
    help = "Show the purges, suspensions and stops of pods that the brake holds, or let them through."
    requires_system_checks = ["portal"]

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--release", choices=Hold.Action.values, help="Let this batch through.")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["release"]:
            try:
                released = brake.release(actor=SHELL, action=options["release"])
            except Refused as refusal:
                raise CommandError(refusal.message) from None
            self.stdout.write(f"Released {len(released.subjects)} to {released.action}.")
            return
        holds = Hold.objects.filter(released_at=None)
        for hold in holds:
            self.stdout.write("\n  ".join([hold.reason, *hold.subjects]))
            self.stdout.write(f"To go ahead: tenant-portal brake --release {hold.action}")
        if not holds:
            self.stdout.write("The brake holds nothing.")
