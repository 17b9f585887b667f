from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.utils import timezone

from core.audit.models import AuditEntry
from core.errors import Fault
from core.kube.client import Client
from core.sync import brake, checkpoint, drift, engine, reconcilers, restores
from core.sync.models import Hold
from core.transactions import writing


class Command(BaseCommand):
    help = "Run a drift check here and now, without workers. Do this after restoring the database or etcd."
    requires_system_checks = ["portal"]

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--restored-database",
            action="store_true",
            help="End all sessions, API tokens, join links and invitations, even if the cluster shows no restore.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        started = timezone.now()
        if options["restored_database"]:
            with writing():
                restores.after_database_restore(again=True)
        problems = [str(fault) for fault in drift.check_all()]
        self.stdout.write(f"Ran {engine.drain()} reconciles.")
        try:
            checkpoint.publish(Client())
        except Fault as fault:
            problems.append(str(fault))
        recovered = AuditEntry.objects.filter(action=restores.ACTION, at__gte=started).order_by("id")
        for kind, name, note in dict.fromkeys(recovered.values_list("kind", "name", "note")):
            self.stdout.write(f"{kind}/{name}: {note}")
        if (held := brake.open_hold(Hold.Action.PURGE)) and brake.is_after_restore(held):
            brake.review_purges()  # fills in its list
            self.stdout.write("The brake holds all purges. See `tenant-portal brake`.")
        for reconciler in (*reconcilers.of_resources(), *reconcilers.of_namespaces()):
            problems += [f"{row.owner}: {row.last_error}" for row in reconciler.model.objects.exclude(last_error="")]
        if problems:
            raise CommandError("\n".join(["Not everything is in step:", *dict.fromkeys(problems)]))
