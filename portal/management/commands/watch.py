import signal
from typing import Any

from django.core.management.base import BaseCommand

from core.metrics import recording
from core.sync.watcher import Watcher


class Command(BaseCommand):
    help = "Follow the cluster, so that edits, drift and usage reach the portal within seconds."
    requires_system_checks = ["portal"]

    def handle(self, *args: Any, **options: Any) -> None:
        watcher = Watcher()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: watcher.stopping.set())
        watcher.run()
        recording.flush()
