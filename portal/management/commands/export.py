from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.kube import documents
from portal.import_export import exporter


class Command(BaseCommand):
    help = "Print all Workspaces and Tenants as YAML, for `import` or `kubectl apply`. Deleted ones are left out."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="Write to this file.")

    def handle(self, *args: Any, output: Path | None, **options: Any) -> None:
        text = documents.dump(exporter.everything())
        if output is None:
            if hasattr(self.stdout, "reconfigure"):
                self.stdout.reconfigure(encoding="utf-8")  # whatever the locale
            self.stdout.write(text, ending="")
            return
        try:
            output.touch(mode=0o600)  # it holds people's names and addresses
            output.write_text(text, encoding="utf-8")
        except OSError as error:
            raise CommandError(f"Cannot write {output}: {error.strerror}.") from None
