"""The language in which each person reads their mail."""

from collections.abc import Collection

from django.db.models import OuterRef, Subquery

from core import languages
from tenants.models import Account, Tenant


def by_address(addresses: Collection[str]) -> dict[str, str]:
    """Addresses are in lower case. Where two people give the same one, whoever has proved it theirs decides."""
    account = Account.objects.filter(sub=OuterRef("sub"))
    wishes = [Subquery(account.values(name)) for name in ("language", "keycloak_locale", "browser_language")]
    rows = Tenant.objects.filter(email__in=addresses, sub__isnull=False).values_list("email", "verified_email", *wishes)
    proved_last = sorted(rows, key=lambda row: row[0] == row[1])
    return {address: languages.offered(*wished) for address, _verified, *wished in proved_last}
