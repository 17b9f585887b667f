from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser

from core.kube import documents, kinds
from portal.install import manifests


class Command(BaseCommand):
    help = "Print the CRDs, static RBAC and admission policies, for `kubectl apply -f -`."
    requires_system_checks = ["portal"]

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--no-crds", action="store_true", help="Leave out the Tenant and Workspace CRDs, as CrownLabs has its own."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        def left_out(item: kinds.Object) -> bool:
            return (
                options["no_crds"] and item["kind"] == kinds.CRD.name and item["spec"]["group"] == manifests.CROWNLABS
            )

        if settings.PORTAL_CROWNLABS and not settings.PORTAL_WEBHOOK_SECRET:
            self.stderr.write(
                "PORTAL_WEBHOOK_SECRET is not set, so the webhook's address has no secret. "
                "Unless the API server sends it as a bearer token, only admins can write Tenants."
            )
        self.stdout.write(documents.dump([item for item in manifests.everything() if not left_out(item)]))
