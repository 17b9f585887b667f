"""Handing out kubeconfigs, and issuing and revoking the tokens in them.

All of a tenant's tokens belong to one service account with a random name, in a namespace that only the portal can
use. Revoking forgets that name, so no later account can bring an old token back.
"""

import re
import secrets
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import OperationalError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core import names
from core.actor import Actor
from core.audit.models import AuditEntry, record
from core.errors import Fault, Refused
from core.kube import apply, kinds
from core.kube.client import Client
from core.kube.kinds import Object
from core.kube.rest import KubeError
from core.prepared import Argument, prepared
from core.sync import edits
from core.text import time_or_none
from core.transactions import editing, editing_at_once
from tenants import access, manifests
from tenants.credentials import kubeconfig
from tenants.models import Tenant

DOWNLOADED = "download kubeconfig"
ISSUED = "issue cluster token"
SHORTEST_TOKEN_SECONDS = 600  # Kubernetes issues none shorter
PASS_WAIT_SECONDS = 4.0
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)

context_sources: list[Callable[[Tenant], list[str]]] = []  # for the apps above: further namespaces of a tenant's


def offered() -> list[str]:
    """The kinds of kubeconfig that this site gives out, best first."""
    kinds_on = {"oidc": settings.PORTAL_CLUSTER_OIDC_ISSUER, "token": settings.PORTAL_CLUSTER_TOKEN_SECONDS}
    return [kind for kind, on in kinds_on.items() if on and settings.PORTAL_CLUSTER_URL]


def token_lifetime() -> timedelta:
    return timedelta(seconds=max(settings.PORTAL_CLUSTER_TOKEN_SECONDS, SHORTEST_TOKEN_SECONDS))


def has_connected(tenant: Tenant) -> bool:
    return bool(_any_connection(tenant.name, tenant.created_at))


def connections(name: str, since: datetime) -> QuerySet[AuditEntry]:
    return AuditEntry.objects.filter(kind=Tenant.kind, name=name, at__gte=since, action__in=(DOWNLOADED, ISSUED))


@prepared
def _any_connection(name: Argument, since: Argument) -> QuerySet[AuditEntry, int]:
    return connections(name, since).order_by().values_list("pk", flat=True)[:1]


def tokens_expire_at(tenant: Tenant) -> datetime | None:
    """When the newest token that has not been revoked runs out."""
    entry = _trail(tenant).filter(action=ISSUED, after__account=tenant.token_account).first()
    return time_or_none(entry.after["expiresAt"]) if entry else None


def download(*, actor: Actor, tenant: Tenant) -> Object:
    """The kubeconfig that signs in through Keycloak. It holds no secret, so whoever may see the tenant may have it."""
    if not actor.sees_all:
        access.require_self_or_admin(actor, tenant)
    _require_offered("oidc")
    config = kubeconfig.with_sign_in(
        tenant,
        cluster_ca=_authority("PORTAL_CLUSTER_CA_FILE"),
        issuer_ca=_authority("PORTAL_CLUSTER_OIDC_CA_FILE"),
        more=_contexts(tenant),
    )
    if actor.tenant_id == tenant.pk and not has_connected(tenant):
        record(actor, DOWNLOADED, tenant.kind, tenant.name)  # by a GET, so without the lock
    return config


def issue_token(*, actor: Actor, tenant: Tenant) -> Object:
    """A kubeconfig with a new token. It asks the cluster, so call it outside any transaction; it may raise Fault."""
    access.require_self_or_admin(actor, tenant)
    _require_offered("token")
    authority = _authority("PORTAL_CLUSTER_CA_FILE")
    with editing(tenant):
        edits.refresh(tenant)
        if not tenant.active:
            raise Refused("", _("`%s` is suspended and gets no token.") % tenant.name)
        require_not_lapsed(tenant)
        _name_account(actor, tenant)
    account = manifests.token_accounts(tenant)[0]
    _await_reconcile(tenant)
    granted = _request_token(account)
    with editing(tenant):
        edits.refresh(tenant)
        if tenant.token_account != kinds.name_of(account):
            edits.recheck(actor, tenant)  # so that a reconcile removes the account if we have just made it again
        else:
            details = {"account": tenant.token_account, "expiresAt": granted["expirationTimestamp"]}
            record(actor, ISSUED, tenant.kind, tenant.name, after=details)
            return kubeconfig.with_token(tenant, granted["token"], cluster_ca=authority, more=_contexts(tenant))
    raise Refused("", _("The tokens were revoked while this one was being issued. Try again."))


def open_account(actor: Actor, tenant: Tenant) -> str:
    """The name of the tenant's token account, which is made if there is none. The next reconcile binds it.

    This hands out no token. So it holds on a site that offers none, and for someone whose credentials have lapsed. It
    waits for no other change, and answers "" if one is in the way.
    """
    if not tenant.token_account or not tenant.active:
        try:
            with editing_at_once(tenant):
                edits.refresh(tenant)
                if not tenant.active:
                    raise Refused("", _("`%s` is suspended and gets no token.") % tenant.name)
                _name_account(actor, tenant)
        except OperationalError:
            tenant.token_account = ""
    return tenant.token_account


def _name_account(actor: Actor, tenant: Tenant) -> None:
    if not tenant.token_account:
        name = f"{names.fit(tenant.name.replace('.', '-'), 40)}-{secrets.token_hex(8)}"
        edits.edit(actor, tenant, "open token account", token_account=name)


def revoke_tokens(*, actor: Actor, tenant: Tenant) -> bool:
    """End every token issued so far. Returns whether the cluster knows already; if not, a reconcile tells it later."""
    access.require_self_or_admin(actor, tenant)
    with editing(tenant):
        edits.refresh(tenant)
        accounts = manifests.token_accounts(tenant)
        edits.edit(actor, tenant, "revoke cluster tokens", token_account="")
    try:
        for account in accounts:
            apply.remove(Client(), account)
    except Fault:
        return False
    return True


def require_not_lapsed(tenant: Tenant) -> None:
    if tenant.lapsed_at:
        raise Refused("", _("The keys and tokens of `%s` have lapsed. They must sign in first.") % tenant.name)


def _contexts(tenant: Tenant) -> list[str]:
    return [name for source in context_sources for name in source(tenant)]


def _trail(tenant: Tenant) -> QuerySet[AuditEntry]:
    return AuditEntry.objects.filter(kind=tenant.kind, name=tenant.name, at__gte=tenant.created_at)


def _require_offered(kind: str) -> None:
    if kind not in offered():
        raise Refused("", _("This site does not offer that kind of kubeconfig. The Connect page shows what it has."))


def _authority(setting: str) -> bytes:
    """Only the certificates, in case the file holds their key as well."""
    if not (path := getattr(settings, setting)):
        return b""
    try:
        certificates = _CERTIFICATE.findall(Path(path).read_bytes())
    except OSError as error:
        raise Fault(f"The file that {setting} names cannot be read: {error.strerror}.", lasting=True) from error
    if not certificates:
        raise Fault(f"The file that {setting} names holds no PEM certificate.", lasting=True)
    return b"\n".join([*certificates, b""])


def _await_reconcile(tenant: Tenant) -> None:
    """Give the reconcile a moment to bind the account, so that the token works at once.

    Without a worker we go on, and the token works later. But a reconcile that began before the account was named would
    delete it as a stray, and the token with it, so that one must have ended.
    """
    row = Tenant.objects.filter(pk=tenant.pk)
    generation, lease = row.values_list("generation", "lease").get()
    deadline = time.monotonic() + PASS_WAIT_SECONDS
    while row.filter(synced_generation__lt=generation).exists():
        if time.monotonic() > deadline:
            if lease and row.filter(lease=lease, lease_until__gt=timezone.now()).exists():
                raise Fault(_("Your account is being updated in the cluster just now."))
            return
        time.sleep(0.1)


def _request_token(account: Object) -> Object:
    client = Client()
    try:
        apply.ensure(client, account)
    except KubeError as error:
        if error.status != 409:  # a reconcile was quicker
            raise
    path = kinds.SERVICE_ACCOUNT.path(kinds.name_of(account), kinds.namespace_of(account))
    request = {
        "apiVersion": "authentication.k8s.io/v1",
        "kind": "TokenRequest",
        "spec": {"expirationSeconds": int(token_lifetime().total_seconds())},
    }
    return client.request("POST", f"{path}/token", request)["status"]
