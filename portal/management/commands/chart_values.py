import sys
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.errors import Refused
from core.kube import documents
from portal.install import chart


class Command(BaseCommand):
    help = "Check the settings in the Helm chart's values, and print the values with their manifests."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="Your values, or - for standard input.")
        parser.add_argument("-n", "--namespace", default="portal-system", help="The release's (default: %(default)s).")

    def handle(self, *args: Any, file: str, namespace: str, **options: Any) -> None:
        try:
            text = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
            self.stdout.write(documents.dump([chart.complete(text, namespace)]))
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror}.") from error
        except Refused as refusal:
            raise CommandError(f"{file}: {refusal}") from refusal
