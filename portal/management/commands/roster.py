import sys
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.actor import SHELL
from core.errors import Refused
from teaching.rosters import files, services
from teaching.rosters.planner import RosterAction, RosterPlan, StaffChoice
from workspaces.models import Workspace


class Command(BaseCommand):
    help = "Import a roster into a workspace as an admin, or export one. Exits with 2 if a row had a problem."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("workspace")
        parser.add_argument("file", help="CSV, TSV, XLSX, XLS, ODS or a plain list; `-` reads standard input.")
        parser.add_argument("--dry-run", action="store_true", help="Only say what would happen.")
        parser.add_argument("--sync", action="store_true", help="Also remove those who are not in the file.")
        parser.add_argument("--expect-removals", type=int, metavar="N", help="How many; --sync needs it.")
        parser.add_argument(
            "--staff",
            choices=StaffChoice.values,
            default="skip",
            help="The role for those whom a Role column calls teachers or tutors. By default they are left out.",
        )
        parser.add_argument("--columns", help="In place of detection, counted from 1: username=1,email=4")
        parser.add_argument("--encoding", help="In place of the guess, such as macintosh, cp850 or utf-16le.")
        parser.add_argument("--no-mail", action="store_true", help="Do not tell newcomers by mail.")
        parser.add_argument("--export", action="store_true", help="Write a new .csv or .xlsx file instead.")

    def handle(self, *args: Any, **options: Any) -> None:
        workspace = Workspace.objects.filter(name=options["workspace"]).first()
        if workspace is None:
            raise CommandError(f"There is no workspace `{options['workspace']}`.")
        try:
            if options["export"]:
                self._export(workspace, Path(options["file"]))
            else:
                self._import(workspace, options)
        except files.Ambiguous as question:
            raise CommandError(services.columns_refusal(question).message.replace("`columns`", "--columns")) from None
        except Refused as refusal:
            hint = " Use --expect-removals." if refusal.field == "expectRemovals" else ""
            raise CommandError(refusal.message + hint) from None
        except OSError as error:
            raise CommandError(f"{options['file']}: {error.strerror}.") from None

    def _export(self, workspace: Workspace, path: Path) -> None:
        content, _kind = services.export(actor=SHELL, workspace=workspace, extension=path.suffix[1:].lower())
        with path.open("xb") as output:  # never over the roster that someone meant to import
            output.write(content)

    def _import(self, workspace: Workspace, options: dict[str, Any]) -> None:
        with sys.stdin.buffer if options["file"] == "-" else Path(options["file"]).open("rb") as source:
            roster = services.read(
                source.read(files.MAX_BYTES + 1),
                services.parse_columns(options["columns"]),
                encoding=options["encoding"],
            )
        job = {"actor": SHELL, "workspace": workspace, "rows": roster.rows, "sync": options["sync"]}
        job["staff"] = options["staff"]
        if options["dry_run"]:
            plan = services.preview(**job)
        else:
            plan = services.apply(**job, expect_removals=options["expect_removals"], notify=not options["no_mail"])
        self._report(roster, plan)
        self.stdout.write("Nothing was changed." if options["dry_run"] else "Imported.")
        if problems := plan.counts[RosterAction.ERROR]:
            raise CommandError(f"Rows with a problem are left out: {problems}.", returncode=2)

    def _report(self, roster: files.Roster, plan: RosterPlan) -> None:
        for step in plan.steps:
            self.stdout.write(f"{step.line or '':>6}  {step.action:<9}  {step.person}  {step.note}".rstrip())
        for note in (*roster.notes, *plan.notes):
            self.stdout.write(note)
        if roster.ignored:
            self.stdout.write(f"Ignored columns: {', '.join(roster.ignored)}")
        counts = (f"{plan.counts[action]} {action}" for action in RosterAction if plan.counts[action])
        self.stdout.write(", ".join(counts))
