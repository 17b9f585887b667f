from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from core.actor import SHELL
from core.errors import Forbidden, Refused
from core.text import timestamp
from portal.tokens import services
from portal.tokens.models import ApiToken
from tenants.models import Account


class Command(BaseCommand):
    help = "Make, list and revoke API tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="Print a new token. It cannot be seen again.")
        create.add_argument("name", help="What it is for.")
        create.add_argument("--user", help="Act as this account. Without it, the token is an admin's.")
        create.add_argument("--days", type=int, default=services.DEFAULT_DAYS, help="Its life (default %(default)s).")
        create.add_argument("--read-only", action="store_true")
        actions.add_parser("list", help="List the tokens that work.").add_argument(
            "--user", help="Only this account's."
        )
        actions.add_parser("revoke", help="End a token now.").add_argument("id", type=int, help="As `list` shows it.")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            getattr(self, options["action"])(**options)
        except (Refused, Forbidden) as refusal:
            raise CommandError(refusal) from None

    def create(self, name: str, user: str | None, days: int, read_only: bool, **_: Any) -> None:
        account = services.operator_account() if user is None else _account(user)
        self.stdout.write(services.issue(actor=SHELL, account=account, name=name, days=days, read_only=read_only)[1])

    def list(self, user: str | None, **_: Any) -> None:
        tokens = ApiToken.objects.all() if user is None else _account(user).tokens.all()
        rows = [("ID", "ACCOUNT", "NAME", "ACCESS", "EXPIRES", "LAST USED")]
        for token in tokens.filter(revoked_at=None).select_related("account"):
            if token.valid:
                access = "read-only" if token.read_only else "read-write"
                expires, used = (timestamp(moment) or "never" for moment in (token.expires_at, token.last_used_at))
                rows.append((str(token.pk), token.account.username, token.name, access, expires, used))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            self.stdout.write("  ".join(map(str.ljust, row, widths)).rstrip())

    def revoke(self, id: int, **_: Any) -> None:
        token = ApiToken.objects.filter(pk=id).first()
        if token is None:
            raise CommandError(f"There is no token {id}. `tenant-portal token list` shows their ids.")
        services.revoke(actor=SHELL, token=token)
        self.stdout.write(f"Revoked `{token.name}` of {token.account.username}.")


def _account(username: str) -> Account:
    found = [account for account in Account.objects.filter(username__iexact=username) if account.is_active]
    found = found or list(Account.objects.filter(sub=username, enabled=True))
    if len(found) > 1:
        subs = ", ".join(account.sub for account in found)
        raise CommandError(f"Several accounts have the username `{username}`. Give the `sub` of one: {subs}.")
    if not found or not found[0].is_active:
        raise CommandError(f"`{username}` has no active account. They must have signed in once, and not be suspended.")
    return found[0]
