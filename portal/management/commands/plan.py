from collections import Counter
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from core.errors import Fault
from core.kube.client import Client
from core.sync import survey
from core.sync.models import Hold


class Command(BaseCommand):
    help = "Print what a full pass would adopt, create, change and delete. Writes nothing."
    requires_system_checks = ["portal"]

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            mirror = survey.snapshot(Client())
        except Fault as fault:
            raise CommandError(str(fault)) from fault
        totals: Counter[str] = Counter()
        for finding in survey.inspect(mirror, survey.everyone(mirror)):
            self.stdout.write(f"{finding.controller.kind.name} {finding.name}")
            for change in finding.changes:
                self.stdout.write(f"  {change}")
                totals[change.verb] += 1
        try:
            for row in survey.keycloak_drift():
                self.stdout.write(f"Keycloak\n  change the roles of {row.kind} {row.name}")
                totals["change"] += 1
        except Fault as fault:
            self.stderr.write(f"Keycloak was not compared: {fault}")
        for hold in Hold.objects.filter(released_at=None):
            self.stdout.write(f"Held by the brake: {len(hold.subjects)} to {hold.action}. {hold.reason}")
        summary = ", ".join(f"{count} to {verb}" for verb, count in sorted(totals.items()))
        self.stdout.write(f"Plan: {summary}." if totals else "Nothing to change.")
