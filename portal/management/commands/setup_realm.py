import getpass
import os
import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.errors import Fault
from core.keycloak.client import Login
from core.kube import documents
from portal.install import realm
from portal.install.realm_plan import RealmAdmin, RealmPlan
from portal.signin import provider

SECRET = "KEYCLOAK_ADMIN_PASSWORD"
NEEDED = ("PORTAL_URL", "PORTAL_KEYCLOAK_URL", "PORTAL_OIDC_CLIENT_SECRET", "PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET")
CLIENTS = ("PORTAL_OIDC_CLIENT_ID", "PORTAL_KEYCLOAK_SYNC_CLIENT_ID", "PORTAL_KEYCLOAK_ROLES_CLIENT")


class Command(BaseCommand):
    help = (
        "Add the portal's clients, mappers and roles to an existing Keycloak realm, and print the API server's "
        f"authentication configuration. It can be run again. The admin's password is asked for, or read from {SECRET}."
    )
    requires_system_checks = ["portal"]

    def add_arguments(self, parser: CommandParser) -> None:
        who = parser.add_mutually_exclusive_group()
        who.add_argument("--admin", default="admin", help="A Keycloak admin's username (default: %(default)s).")
        who.add_argument("--admin-client", help="Sign in as this client's service account; the password is its secret.")
        parser.add_argument("--admin-realm", default="master", help="Where that admin lives (default: %(default)s).")
        parser.add_argument("--dry-run", action="store_true", help="Say what would be done, and change nothing.")
        parser.add_argument(
            "--replace-secrets", action="store_true", help="Give the portal's clients the configured secrets."
        )

    def handle(self, *args: Any, dry_run: bool, replace_secrets: bool, **options: Any) -> None:
        _check_settings()
        issuer, authority = settings.PORTAL_CLUSTER_OIDC_ISSUER or provider.issuer(), _authority()
        name = options["admin_client"] or options["admin"]
        login = Login(options["admin_realm"], name, _password(name), is_client=bool(options["admin_client"]))
        try:
            plan = RealmPlan(RealmAdmin(login), replace_secrets)
            for what, step in plan.steps:
                if not dry_run:
                    step()
                self._say(f"{'Would' if dry_run else 'Done:'} {what}.")
        except Fault as fault:
            raise CommandError(str(fault)) from fault
        if not plan.steps:
            self._say(f"Realm `{settings.PORTAL_KEYCLOAK_REALM}` has all that the portal needs.")
        if not issuer.startswith("https://"):
            plan.warnings.append(f"The API server trusts only an https issuer, and this one is {issuer}.")
        for warning in plan.warnings:
            self._say(f"Warning: {warning}")
        trusted = realm.trusted_issuer(
            issuer,
            authority,
            client_id=settings.PORTAL_KEYCLOAK_ROLES_CLIENT,
            username_prefix=settings.PORTAL_USERNAME_PREFIX,
            groups_prefix=plan.groups_prefix,
        )
        self.stdout.write("# For kube-apiserver --authentication-config=FILE")
        self.stdout.write(documents.dump([realm.authentication([trusted])]))

    def _say(self, text: str) -> None:
        """Beside the configuration, which alone goes to standard output."""
        self.stderr.write(text, style_func=str)


def _check_settings() -> None:
    if missing := [name for name in NEEDED if not os.environ.get(name)]:
        raise CommandError(f"Set {', '.join(missing)} in the environment, as the portal will have them.")
    if len({getattr(settings, name) for name in CLIENTS}) < len(CLIENTS):
        raise CommandError(f"{', '.join(CLIENTS)} must name three different clients.")
    if settings.PORTAL_KEYCLOAK_REALM == "master":
        raise CommandError("PORTAL_KEYCLOAK_REALM is `master`, which is for Keycloak's own admins. Use another realm.")


def _authority() -> str:
    path = settings.PORTAL_CLUSTER_OIDC_CA_FILE or settings.PORTAL_KEYCLOAK_CA_FILE
    try:
        return Path(path).read_text() if path else ""
    except (OSError, UnicodeError) as error:
        raise CommandError(f"Cannot read the certificate authority in {path}: {error}") from error


def _password(name: str) -> str:
    if password := os.environ.get(SECRET):
        return password
    if not sys.stdin.isatty():
        raise CommandError(f"Set {SECRET} to the password of `{name}`, or run this in a terminal.")
    return getpass.getpass(f"Keycloak password of {name}: ")
