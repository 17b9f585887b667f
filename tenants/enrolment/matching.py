"""Whom a username or an e-mail address stands for.

Anyone can type any address into their Keycloak profile. So an address counts only if Keycloak has verified it, or if
an admin gave it for a tenant whose profile its owner has had no say in yet.
"""

from collections import Counter
from collections.abc import Collection

from django.db.models import F, Q, QuerySet

from core.prepared import Argument, prepared
from tenants.enrolment.models import Invitation, Role
from tenants.models import Tenant
from workspaces.models import Workspace

#: What planning, storing and the receivers of its signal read. Whole rows take three times as long to load.
BRIEF = (
    *("name", "username", "username_key", "first_name", "last_name", "email", "verified_email"),
    *("sub", "origin", "last_login", "deleted_at", "suspended_at", "gitops"),
)
_UNBOUND = (Tenant.Origin.WANTED, Tenant.Origin.REQUESTED)
_ADMINS_WORD = Q(sub=None, origin__in=_UNBOUND) | Q(origin=Tenant.Origin.CREATED, last_login=None)


def trusted_address(tenant: Tenant) -> str:
    by_admin = not tenant.last_login if tenant.origin == Tenant.Origin.CREATED else False
    by_admin = by_admin or (not tenant.sub and tenant.origin in _UNBOUND)
    return tenant.email if by_admin else tenant.verified_email


def _active() -> QuerySet[Tenant]:
    return Tenant.objects.filter(deleted_at=None, suspended_at=None)


def by_username(usernames: Collection[str]) -> dict[str, Tenant]:
    """For usernames in lower case. The deleted are found too, since they still hold theirs."""
    return {tenant.username_key: tenant for tenant in _briefly(list(usernames))}


@prepared
def _briefly(usernames: Argument) -> QuerySet[Tenant]:
    return Tenant.objects.filter(username_key__in=usernames).only(*BRIEF).order_by()


def by_address(addresses: Collection[str]) -> dict[str, Tenant]:
    """An address that two people share stands for neither."""
    tenants = _active().only(*BRIEF).order_by()
    found = {*tenants.filter(verified_email__in=addresses), *tenants.filter(_ADMINS_WORD, email__in=addresses)}
    holders = Counter(map(trusted_address, found))
    return {address: tenant for tenant in found if (address := trusted_address(tenant)) and holders[address] == 1}


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(workspace__deleted_at=None, workspace__archived_at=None)


def _address_decides() -> Q:
    """A username outranks the address beside it, unless nobody has that username: then it was a student number, or
    a slip. Even so, the rights of staff go to the username alone. A username that only repeats the address
    adds nothing to it."""
    nobodys = Q(no_such_account=True, role=Role.USER) & ~Q(username__in=Tenant.objects.values("username_key"))
    return ~Q(email="") & (Q(username="") | Q(username=F("email")) | nobodys)


def is_mentioned(username: str, address: str = "") -> bool:
    """Whether any invitation has this username or address. For most people none has, and this finds out quickly."""
    return bool(_mentions(username.lower(), address or None))


@prepared
def _mentions(username: Argument, address: Argument) -> QuerySet[Invitation, int]:
    return (
        Invitation.objects.filter(Q(username=username) | Q(email=address)).order_by().values_list("pk", flat=True)[:1]
    )


def invitations_for(username: str, verified_email: str) -> QuerySet[Invitation]:
    """Those that someone may take up who has just signed in."""
    return open_invitations().filter(Q(username=username.lower()) | (_address_decides() & Q(email=verified_email)))


def invitations_to(workspace_name: str, usernames: Collection[str], addresses: Collection[str]) -> QuerySet[Invitation]:
    """Those that people with these usernames and addresses could take up: now, once the workspace is restored, or
    once Keycloak has answered that nobody has the username beside the address."""
    undecided = Q(lookup_due__isnull=False, role=Role.USER) & ~Q(email="")
    theirs = Q(username__in=usernames) | ((_address_decides() | undecided) & Q(email__in=addresses))
    return Invitation.objects.filter(theirs, workspace__name=workspace_name)


def invitations_with_tenants(workspace: Workspace | None = None) -> list[tuple[Invitation, Tenant]]:
    """Those whose person has got a tenant, or a verified address, in some other way than by signing in here."""
    named = Q(username__in=Tenant.objects.filter(deleted_at=None).values("username_key"))
    verified, vouched = _active().values("verified_email"), _active().filter(_ADMINS_WORD).values("email")
    addressed = _address_decides() & (Q(email__in=verified) | Q(email__in=vouched))
    among = open_invitations().filter(workspace=workspace) if workspace else open_invitations()
    invitations = list(among.filter(named | addressed).select_related("workspace"))
    usernames = by_username({invitation.username for invitation in invitations})
    addresses = by_address({invitation.email for invitation in invitations} - {""})
    pairs = ((one, usernames.get(one.username) or addresses.get(one.email)) for one in invitations)
    return [(invitation, tenant) for invitation, tenant in pairs if tenant]
