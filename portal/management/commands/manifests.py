from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand

from core.kube import documents
from portal import manifests


class Command(BaseCommand):
    help = "Print the CRDs, static RBAC and admission policies, for `kubectl apply -f -`."
    requires_system_checks = ["portal"]

    def handle(self, *args: Any, **options: Any) -> None:
        if settings.PORTAL_CROWNLABS and not settings.PORTAL_WEBHOOK_SECRET:
            self.stderr.write("PORTAL_WEBHOOK_SECRET is not set, so with these only admins can write Tenants.")
        self.stdout.write(documents.dump(manifests.everything()))
