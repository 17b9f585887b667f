from typing import Any

from django.core.management.base import BaseCommand, CommandError

from portal.install import doctor


class Command(BaseCommand):
    help = "Check the database, Redis, cluster rights and policies, CRDs and Keycloak. Each failure names its fix."
    requires_system_checks = ["portal"]

    def handle(self, *args: Any, **options: Any) -> None:
        styles = {"ok": self.style.SUCCESS, "FAILED": self.style.ERROR}
        failures = 0
        for result in doctor.examine():
            verdict = styles.get(result.verdict, self.style.WARNING)(f"{result.verdict:8}")
            self.stdout.write(f"{verdict} {result.name}: {result.detail}")
            if result.fix:
                self.stdout.write(f"{'':8} Fix: {result.fix}")
            failures += result.verdict == "FAILED"
        if failures:
            raise CommandError(f"{failures} of the checks failed.")
