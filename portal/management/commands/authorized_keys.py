from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.actor import SHELL
from core.errors import NotFound
from tenants.keys import authorized_keys


class Command(BaseCommand):
    help = "Print authorized_keys lines for one tenant or for all, as sshd's AuthorizedKeysCommand wants them."
    requires_system_checks = []  # sshd waits for this at every sign-in

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant", nargs="?", help="A tenant's name. Without one, every active tenant.")

    def handle(self, *args: Any, tenant: str | None, **options: Any) -> None:
        try:
            self.stdout.write(authorized_keys.served(actor=SHELL, name=tenant), ending="")
        except NotFound:
            raise CommandError(f"There is no tenant {tenant!r}.") from None
