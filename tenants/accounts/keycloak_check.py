"""The periodic check of accounts. Keycloak tells nobody when one is disabled, deleted or renamed, so we ask.

Everything is read before anything is concluded from an absence, so an outage suspends nobody.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from core.actor import KEYCLOAK, Actor
from core.errors import Fault, Refused
from core.keycloak.client import Keycloak, User
from core.keycloak.usernames import UsernamePolicy
from core.sync import brake
from core.sync.batch import Steps
from core.sync.models import Hold
from core.transactions import writing
from tenants import services
from tenants.accounts import services as accounts
from tenants.accounts import usernames
from tenants.accounts.keycloak_findings import Findings
from tenants.models import LOCAL, Account, AccountCheck, Tenant

REASON = "The Keycloak account is disabled or gone."
LEASE = timedelta(minutes=2)  # far longer than the calls between two renewals can take
_COMPARED = (
    *("name", "sub", "username_key", "origin", "last_login", "deleted_at", "suspended_at"),
    *("first_name", "last_name", "email", "verified_email", "gitops"),
)


class AlreadyRunning(Exception):
    """Another worker has the lease."""


def run(keycloak: Keycloak) -> None:
    """A directory that is down is a `Fault`, raised once everyone else has been dealt with."""
    findings = Findings(keycloak)
    steps = Steps()
    with steps.step():
        # Roles first, and without the lease: few hold one, and their rights turn read-only when this is late.
        for holder in Account.objects.filter(Q(is_admin=True) | Q(is_support=True)).exclude(sub__startswith=LOCAL):
            _confirm_roles(findings, holder)
        with _lease() as renew:
            _check(findings, renew)
    if faults := [*findings.faults.values(), *steps.faults]:
        raise Fault(" ".join(map(str, faults))) from faults[0]


@contextmanager
def _lease() -> Iterator[Callable[[], None]]:
    """Yields the function that renews it, and that raises if it was lost."""
    AccountCheck.objects.get_or_create(pk=1)
    until = timezone.now() + LEASE
    if not AccountCheck.objects.filter(free_at__lte=timezone.now()).update(free_at=until):
        raise AlreadyRunning

    def renew() -> None:
        nonlocal until
        if (later := timezone.now() + LEASE) - until > LEASE / 10:
            if not AccountCheck.objects.filter(free_at=until).update(free_at=later):
                raise AlreadyRunning
            until = later

    try:
        yield renew
    finally:
        AccountCheck.objects.filter(free_at=until).update(free_at=timezone.now())


def _check(findings: Findings, renew: Callable[[], None]) -> None:
    tenants = list(Tenant.objects.filter(deleted_at=None).exclude(sub=None).only(*_COMPARED))
    signed_in = list(Account.objects.filter(enabled=True).exclude(sub__startswith=LOCAL))
    subs = {tenant.sub for tenant in tenants if tenant.sub and tenant.active} | {one.sub for one in signed_in}
    findings.gather(subs, {tenant.sub for tenant in tenants if tenant.sub} - subs, renew)

    users, shut_out = findings.users, findings.shut_out
    policy = UsernamePolicy(findings.keycloak)
    _follow(policy, [(tenant, users[tenant.sub]) for tenant in tenants if tenant.sub in users])
    losing = [tenant for tenant in tenants if tenant.active and tenant.sub in shut_out]
    # A hold stays as it is while some of those whom it lists may be out of sight.
    held = bool(findings.faults and brake.open_hold(Hold.Action.SUSPEND)) or _suspend(losing)
    for account in signed_in:
        # The brake does not hold Keycloak's own word here: this stops no workload, and signing in again undoes it.
        if account.sub in shut_out and not (held and shut_out[account.sub]):
            accounts.end_access(account)
    usernames.follow_realm(policy)


def _confirm_roles(findings: Findings, account: Account) -> None:
    """One time stands for both roles, so it moves only if neither is in doubt."""
    asked_at, roles = (
        timezone.now(),
        {"is_admin": settings.PORTAL_ADMIN_ROLE, "is_support": settings.PORTAL_SUPPORT_ROLE},
    )
    answers = {flag: findings.has_role(account.sub, role) for flag, role in roles.items() if getattr(account, flag)}
    if known := {flag: answer for flag, answer in answers.items() if answer is not None}:
        unchanged = Account.objects.filter(pk=account.pk, confirmed_at__lte=asked_at)
        unchanged.update(**known, **({"confirmed_at": asked_at} if known == answers else {}))


def _follow(policy: UsernamePolicy, pairs: list[tuple[Tenant, User]]) -> None:
    renamed = {tenant.pk: user for tenant, user in pairs if user.username.lower() != tenant.username_key}
    if renamed:
        unproven = {pk for pk, user in renamed.items() if not usernames.may_take(policy, accounts.Identity.of(user))}
        _rename(renamed, unproven)
    for tenant, user in pairs:
        identity = accounts.Identity.of(user)
        if tenant.keycloak_owns_profile and accounts.profile_changes(tenant, identity):
            with writing():
                for fresh in Tenant.objects.filter(pk=tenant.pk, sub=user.id):
                    accounts.take_profile(KEYCLOAK.in_bulk(), fresh, identity)


@writing()
def _rename(renamed: dict[int, User], unproven: set[int]) -> None:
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
            if tenant.pk in unproven:
                raise Refused("username", usernames.UNPROVEN % renamed[tenant.pk].username)
            accounts.rename(KEYCLOAK, tenant, renamed[tenant.pk].username)
        except Refused as refusal:
            # Its bindings name a user who is now someone else, or nobody.
            services.suspend(actor=KEYCLOAK, tenant=tenant, reason=f"Renamed in Keycloak. {refusal.message}"[:255])


@writing()
def _suspend(tenants: list[Tenant]) -> bool:
    """Returns whether the brake holds them."""
    subjects = sorted(f"{tenant.name} {tenant.sub}" for tenant in tenants)
    if len(tenants) > settings.PORTAL_BRAKE:
        reason = f"More than {settings.PORTAL_BRAKE} accounts were disabled in Keycloak, or gone from it, at once."
        brake.hold(Hold.Action.SUSPEND, reason, subjects)
    else:
        brake.lift(Hold.Action.SUSPEND, "Few enough accounts are left.")
        _suspend_subjects(KEYCLOAK, subjects)
    return len(tenants) > settings.PORTAL_BRAKE


def _suspend_subjects(actor: Actor, subjects: list[str]) -> None:
    for subject in subjects:
        name, _, sub = subject.partition(" ")
        for tenant in Tenant.objects.filter(name=name, sub=sub, deleted_at=None).exclude(pk=actor.tenant_id or 0):
            services.suspend(actor=actor, tenant=tenant, reason=REASON)


brake.on_release[Hold.Action.SUSPEND] = _suspend_subjects
