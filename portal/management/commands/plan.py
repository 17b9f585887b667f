from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from core.errors import Fault
from core.keycloak import client as keycloak
from core.keycloak.usernames import UsernamePolicy
from core.kube.client import Client
from core.sync import checkpoint, crownlabs_takeover, drift, reconcilers
from core.sync.models import Hold
from core.sync.plan import enforce_in, preview
from portal.install import refusals
from tenants.models import Tenant


class Command(BaseCommand):
    help = "Print what a drift check would adopt, create, change and delete, and `enforce` refuse. Writes nothing."
    requires_system_checks = ["portal"]

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            cache = drift.snapshot(Client())
        except Fault as fault:
            raise CommandError(str(fault)) from fault
        totals: Counter[str] = Counter()
        try:
            if checkpoint.is_ahead(Client()):
                self.stdout.write("The database is older than the cluster")
                self.stdout.write("  end all sessions, API tokens, join links and invitations")
                totals["end"] += 1
        except Fault as fault:
            self.stderr.write(f"The checkpoint was not compared: {fault}")
        others = [(str(one.owner), one.changes) for one in drift.inspect_namespaces(cache, drift.everyone(cache))]
        try:
            for reconciler in reconcilers.registered():
                others += [(f"{reconciler.model.kind}/{name}", [one]) for name, one in reconciler.planned(Client())]
        except Fault as fault:
            self.stderr.write(f"Not all records were compared: {fault}")
        with preview(cache) as findings:
            inherited = {
                found.name for found in findings if found.inherited is not None and found.owner.kind == "tenant"
            }
            unbound = Tenant.objects.filter(sub=None, deleted_at=None)
            waiting = [tenant for tenant in unbound if tenant.name in inherited] if inherited else []
            obstacle = crownlabs_takeover.obstacle(cache) if inherited else ""
            lenient = enforce_in(cache)
        headed = [(f"{finding.reconciler.kind.name} {finding.name}", finding.changes) for finding in findings]
        headed += [(owner.replace("/", " ", 1).capitalize(), changes) for owner, changes in others]
        for heading, changes in headed:
            self.stdout.write(heading)
            for change in changes:
                self.stdout.write(f"  {change}")
                totals[change.verb] += 1
        if obstacle:
            self.stdout.write(obstacle)
        try:
            for what, why in refusals.existing(Client(), cache, lenient):
                self.stdout.write(f"Once enforced, the rules would refuse {what}\n  {why}")
                totals["refuse once enforced"] += 1
        except Fault as fault:
            self.stderr.write(f"Not all objects were held against the admission rules: {fault}")
        try:
            for verb, what in _accounts(waiting):
                self.stdout.write(f"Keycloak\n  {verb} {what}")
                totals[verb] += 1
            for row in drift.keycloak_drift():
                self.stdout.write(f"Keycloak\n  change the roles of {row.kind} {row.name}")
                totals["change"] += 1
        except Fault as fault:
            self.stderr.write(f"Keycloak was not compared: {fault}")
        for hold in Hold.objects.filter(released_at=None):
            self.stdout.write(f"Held by the brake: {len(hold.subjects)} to {hold.action}. {hold.reason}")
        summary = ", ".join(f"{count} to {verb}" for verb, count in sorted(totals.items()))
        self.stdout.write(f"Plan: {summary}." if totals else "Nothing to change.")


def _accounts(tenants: list[Tenant]) -> Iterator[tuple[str, str]]:
    """What becomes of the Keycloak accounts of the tenants that are taken over."""
    if not tenants or not keycloak.is_configured():
        return
    client = keycloak.Keycloak()
    condition = ", if it can prove its username" if UsernamePolicy(client).openings else ""
    for tenant in tenants:
        if client.user_named(tenant.username):
            yield "bind", f"the account {tenant.username}{condition}"
        elif settings.PORTAL_CREATE_ACCOUNTS and tenant.origin == Tenant.Origin.WANTED:
            yield "create", f"the account {tenant.username}, and mail {tenant.email} a password link"
