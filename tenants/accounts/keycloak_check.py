"""The periodic check of accounts. Keycloak tells nobody when one is disabled, deleted or renamed, so we ask.

Everything is read before anything is concluded from an absence, so an outage suspends nobody.
"""

from django.conf import settings
from django.utils import timezone

from core.actor import KEYCLOAK, Actor
from core.errors import Refused
from core.keycloak.client import Keycloak, User
from core.sync import brake
from core.sync.models import Hold
from core.transactions import writing
from tenants import services
from tenants.accounts import services as accounts
from tenants.models import LOCAL, Account, Tenant

REASON = "The Keycloak account is disabled or gone."


def run(keycloak: Keycloak) -> None:
    # Admins first: they are few, and their rights turn read-only when this is late.
    for admin in Account.objects.filter(is_admin=True).exclude(sub__startswith=LOCAL):
        _confirm_admin(keycloak, admin)

    tenants = list(Tenant.objects.filter(deleted_at=None).exclude(sub=None))
    signed_in = list(Account.objects.filter(enabled=True).exclude(sub__startswith=LOCAL))
    users = {user.id: user for user in keycloak.users()}
    # The list shifts while we page through it, and leaves out service accounts: ask about each absence.
    for sub in {
        item.sub for item in (*signed_in, *(tenant for tenant in tenants if tenant.active)) if item.sub
    } - users.keys():
        if user := keycloak.user(sub):
            users[sub] = user

    _follow([(tenant, users[tenant.sub]) for tenant in tenants if tenant.sub in users])
    welcome = {sub for sub, user in users.items() if user.enabled}
    _suspend([tenant for tenant in tenants if tenant.active and tenant.sub not in welcome])
    # The brake does not hold this part: it stops no workload, and signing in again undoes it.
    for account in signed_in:
        if account.sub not in welcome:
            accounts.end_access(account)


def _confirm_admin(keycloak: Keycloak, account: Account) -> None:
    asked_at = timezone.now()
    user = keycloak.user(account.sub)
    is_admin = (
        user is not None and user.enabled and settings.PORTAL_ADMIN_ROLE in keycloak.roles_of(user.id, inherited=True)
    )
    Account.objects.filter(pk=account.pk, confirmed_at__lte=asked_at).update(is_admin=is_admin, confirmed_at=asked_at)


def _follow(pairs: list[tuple[Tenant, User]]) -> None:
    renamed = {tenant.pk: user for tenant, user in pairs if user.username.lower() != tenant.username_key}
    if renamed:
        _rename(renamed)
    for tenant, user in pairs:
        identity = accounts.Identity.of(user)
        if tenant.keycloak_owns_profile and accounts.profile_changes(tenant, identity):
            with writing():
                for fresh in Tenant.objects.filter(pk=tenant.pk, sub=user.id):
                    accounts.take_profile(KEYCLOAK.in_bulk(), fresh, identity)


@writing()
def _rename(renamed: dict[int, User]) -> None:
    """All let go of their old usernames first, so that two people can swap theirs."""
    tenants = [
        tenant
        for tenant in Tenant.objects.filter(pk__in=renamed, deleted_at=None)
        if tenant.sub == renamed[tenant.pk].id
    ]
    for tenant in tenants:
        tenant.username_key = f"\n{tenant.pk}"  # no username can be this
        tenant.save(update_fields=["username_key"])
    for tenant in tenants:
        try:
            accounts.rename(KEYCLOAK, tenant, renamed[tenant.pk].username)
        except Refused as refusal:
            # Its bindings name a user who is now someone else, or nobody.
            services.suspend(actor=KEYCLOAK, tenant=tenant, reason=f"Renamed in Keycloak. {refusal.message}"[:255])


@writing()
def _suspend(tenants: list[Tenant]) -> None:
    subjects = sorted(f"{tenant.name} {tenant.sub}" for tenant in tenants)
    if len(tenants) > settings.PORTAL_BRAKE:
        reason = f"More than {settings.PORTAL_BRAKE} accounts were disabled in Keycloak, or gone from it, at once."
        brake.hold(Hold.Action.SUSPEND, reason, subjects)
    else:
        brake.lift(Hold.Action.SUSPEND, "Few enough accounts are left.")
        _suspend_subjects(KEYCLOAK, subjects)


def _suspend_subjects(actor: Actor, subjects: list[str]) -> None:
    for subject in subjects:
        name, _, sub = subject.partition(" ")
        for tenant in Tenant.objects.filter(name=name, sub=sub, deleted_at=None).exclude(pk=actor.tenant_id or 0):
            services.suspend(actor=actor, tenant=tenant, reason=REASON)


brake.on_release[Hold.Action.SUSPEND] = _suspend_subjects
