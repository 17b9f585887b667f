"""Finding or creating the Keycloak accounts of tenants that have none yet."""

import re

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from core import bulk
from core.actor import KEYCLOAK
from core.audit.models import record_many
from core.errors import Fault
from core.keycloak.client import Keycloak, KeycloakFault, User
from core.keycloak.usernames import UsernamePolicy
from core.sync import edits, queue
from core.sync.batch import Batch, BatchItem
from core.transactions import writing
from tenants.accounts import services as accounts
from tenants.accounts import usernames
from tenants.models import Tenant

Origin = Tenant.Origin
_REFUSED_IN_NAMES = re.compile(r"""[<>&"$%!#?§;*~/\\|^=\[\]{}()]""")


def profile_of(tenant: Tenant) -> dict[str, str]:
    first, last = (" ".join(_REFUSED_IN_NAMES.sub(" ", name).split()) for name in (tenant.first_name, tenant.last_name))
    return {"firstName": first, "lastName": last, "email": tenant.email}


def bind(batch: Batch, keycloak: Keycloak, items: list[BatchItem[Tenant]]) -> None:
    """A tenant whose account is neither there nor ours to create stays as it is, and binds at first sign-in."""
    users: dict[BatchItem[Tenant], User | None] = {}
    unbound = [item for item in items if not item.row.sub and item.row.active]
    batch.each(unbound, lambda item: users.setdefault(item, keycloak.user_named(item.row.username)))
    users = {item: users[item] for item in batch.held(users)}
    policy = UsernamePolicy(keycloak)
    for item, user in users.items():
        if user:
            with item.steps.step():
                if not usernames.may_take(policy, accounts.Identity.of(user)):
                    item.row.needs_proof = True
                    advice = "If it is, Rebind the tenant. If not, delete that account."
                    raise Fault(f"{usernames.UNPROVEN % user.username} {advice}", lasting=True)
                _bind_found(item.row, user)
    wanted = [one for one, user in users.items() if not user and one.row.origin in (Origin.WANTED, Origin.REQUESTED)]
    if wanted and settings.PORTAL_CREATE_ACCOUNTS:
        _create(batch, keycloak, wanted)
    if waiting := [item for item in batch.held(users) if not users[item] and not item.row.sub]:
        try:
            usernames.mark([item.row for item in waiting], needs_proof=bool(policy.openings))
        except Fault as fault:
            for item in waiting:
                item.steps.faults.append(fault)


@writing()
def _bind_found(tenant: Tenant, user: User) -> None:
    fresh = Tenant.objects.get(pk=tenant.pk)
    if fresh.sub or fresh.username != tenant.username:
        return  # bound by a sign-in, or rebound, meanwhile; that asked for another reconcile
    if other := Tenant.objects.filter(sub=user.id).first():
        raise Fault(f"The Keycloak account `{user.username}` is bound to Tenant {other.name}.", lasting=True)
    is_ours = fresh.origin == Origin.REQUESTED and user.email.lower() == tenant.email
    actor = KEYCLOAK if fresh.urgent else KEYCLOAK.in_bulk()
    origin = Origin.CREATED if is_ours else Origin.FOUND
    edits.edit(actor, fresh, "bind", sub=user.id, origin=origin, needs_proof=False, vouched_for=False)
    accounts.rename(actor, fresh, user.username)  # Keycloak's spelling is the one that tokens will carry
    if is_ours:
        Tenant.objects.filter(pk=tenant.pk).update(password_link_due=timezone.now())
    else:
        accounts.take_profile(actor, fresh, accounts.Identity.of(user))
    tenant.sub, tenant.origin = fresh.sub, fresh.origin


def _create(batch: Batch, keycloak: Keycloak, items: list[BatchItem[Tenant]]) -> None:
    """Note the attempt first, so that an account whose answer we never got is still known as ours."""
    subs: dict[BatchItem[Tenant], str] = {}
    refused: list[int] = []

    def create(item: BatchItem[Tenant]) -> None:
        try:
            subs[item] = keycloak.create_user(item.row.username, profile_of(item.row))
        except KeycloakFault as fault:
            if fault.lasting:
                refused.append(item.row.pk)
            raise

    def unbound(items: list[BatchItem[Tenant]]) -> QuerySet[Tenant]:
        return Tenant.objects.filter(pk__in=[item.row.pk for item in items], sub=None)

    @writing()
    def store(items: list[BatchItem[Tenant]]) -> None:
        unbound(items).filter(pk__in=list(refused)).update(origin=Origin.WANTED)
        names = dict(unbound(items).filter(origin=Origin.REQUESTED).values_list("pk", "username"))
        _bind_created(
            {one.row: subs[one] for one in items if one in subs and names.get(one.row.pk) == one.row.username}
        )

    with writing():
        unbound(items).update(origin=Origin.REQUESTED)
    batch.each(items, create, store)


def _bind_created(subs: dict[Tenant, str]) -> None:
    for tenant, sub in subs.items():
        tenant.sub, tenant.origin, tenant.password_link_due = sub, Origin.CREATED, timezone.now()
        tenant.in_keycloak = {"sub": sub, "roles": [], "profile": profile_of(tenant)}
    bulk.update(list(subs), ["sub", "origin", "password_link_due", "in_keycloak"])
    entries = [{"name": one.name, "after": {"sub": sub, "origin": Origin.CREATED}} for one, sub in subs.items()]
    record_many(KEYCLOAK, Tenant.kind, entries, action="bind", before={"sub": None, "origin": Origin.REQUESTED})
    for tenant in subs:
        if tenant.username != tenant.username.lower():  # Keycloak's spelling is the one that tokens will carry
            accounts.rename(KEYCLOAK.in_bulk(), Tenant.objects.get(pk=tenant.pk), tenant.username.lower())
    # A CR that is written already does not name the account yet.
    queue.mark_due(Tenant.objects.filter(pk__in=[tenant.pk for tenant in subs if tenant.serial]), bulk=True)
