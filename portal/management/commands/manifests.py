from typing import Any

from django.core.management.base import BaseCommand

from core.kube import documents
from portal import manifests


class Command(BaseCommand):
    help = "Print the CRDs, static RBAC and admission policies, for `kubectl apply -f -`."
    requires_system_checks = ["portal"]

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(documents.dump(manifests.everything()))
