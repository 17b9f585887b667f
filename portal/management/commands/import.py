import sys
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.errors import Refusals, Refused
from core.kube import documents
from portal.import_export import importer

MAX_LISTED = 50


class Command(BaseCommand):
    help = "Create or update Workspaces and Tenants from the YAML of their CRs: all of them, or none."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="+", metavar="FILE", help="YAML or JSON; `-` is standard input.")
        parser.add_argument("--dry-run", action="store_true", help="Tell what would happen, and change nothing.")

    def handle(self, *args: Any, files: list[str], dry_run: bool, **options: Any) -> None:
        try:
            documents = [document for name in files for document in _read(name)]
            outcomes = importer.take_in(documents, dry_run=dry_run)
        except Refused as refusal:
            raise _failure([refusal]) from None
        except Refusals as batch:
            raise _failure(batch.refusals) from None
        for outcome in outcomes:
            changed = f" ({', '.join(outcome.changed)})" if outcome.changed else ""
            self.stdout.write(f"{outcome.action:<9} {outcome.subject}{changed}")
            for note in outcome.notes:
                self.stdout.write(f"{'':<9}   {note}")
        count = Counter(outcome.action for outcome in outcomes)
        summary = f"{count['create']} created, {count['update']} updated, {count['unchanged']} unchanged."
        self.stdout.write(f"Dry run, nothing was changed. It would be: {summary}" if dry_run else summary)


def _read(name: str) -> list[documents.Document]:
    if name == "-":
        return documents.read("standard input", sys.stdin.buffer.read(documents.MAX_BYTES + 1))
    try:
        with Path(name).open("rb") as file:
            return documents.read(name, file.read(documents.MAX_BYTES + 1))
    except OSError as error:
        raise Refused(name, f"{error.strerror}.") from None


def _failure(refusals: list[Refused]) -> CommandError:
    lines = [f"{refusal.field}: {refusal.message}" for refusal in refusals[:MAX_LISTED]]
    if len(refusals) > MAX_LISTED:
        lines.append(f"And {len(refusals) - MAX_LISTED} more.")
    return CommandError("\n".join(["Nothing was imported.", *lines]))
