from typing import Any

from django.core.management.base import BaseCommand, CommandError

from core.sync import drift, engine, reconcilers


class Command(BaseCommand):
    help = "Run a drift check here and now, without workers. Do this after restoring the database."
    requires_system_checks = ["portal"]

    def handle(self, *args: Any, **options: Any) -> None:
        problems = [str(fault) for fault in drift.check_all()]
        self.stdout.write(f"Ran {engine.drain()} reconciles.")
        for reconciler in reconcilers.of_resources():
            problems += [f"{row.owner}: {row.last_error}" for row in reconciler.model.objects.exclude(last_error="")]
        if problems:
            raise CommandError("\n".join(["Not everything is in step:", *problems]))
