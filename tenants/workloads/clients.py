"""Acting in a namespace as a person, so that RBAC, quota and admission judge it as they judge their `kubectl`.

The portal asks for a short-lived token of the person's token account, and keeps it in the memory of this process. Staff
in a shared namespace get a token of the share's own account instead. Nobody can download one of those, so nobody looks
unseen. Call these outside any transaction. They raise `Fault`.
"""

import time
from functools import partial

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import Fault, NotFound
from core.kube import kinds
from core.kube.quick import QuickClient
from core.kube.rest import KubeError
from core.sync.models import ManagedNamespace
from tenants.credentials import services as credentials
from tenants.models import Tenant
from tenants.workloads.access import NamespaceAccess, active_tenant

KEPT_SECONDS = 240  # so a token that is handed on has six minutes or more to live
WAIT_SECONDS = 2.5
_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"

tokens = LocMemCache(__name__, {"TIMEOUT": KEPT_SECONDS, "OPTIONS": {"MAX_ENTRIES": 5000}})


class NotYetBound(Fault):
    """No reconcile has let the account into the namespace yet, as on someone's first visit."""

    def __init__(self) -> None:
        super().__init__(_("Your access to the cluster is being prepared. Try again in a moment."), retry_after=2)


def client_for(actor: Actor, access: NamespaceAccess, *, wait: float = WAIT_SECONDS) -> QuickClient:
    """`access` comes from `require` or `reachable`. A new account is given `wait` seconds to be bound."""
    if access.share:
        return _client(access.share.account, access.namespace, wait)
    if not (tenant := active_tenant(actor)):
        raise NotFound(_("There is no such person."))
    return client_as(actor, tenant, access.namespace, wait=wait)


def token_for(actor: Actor, access: NamespaceAccess) -> str:
    """For another HTTP client. Never let it leave the portal's processes."""
    return client_for(actor, access).token


def client_as(actor: Actor, tenant: Tenant, namespace: ManagedNamespace, *, wait: float = WAIT_SECONDS) -> QuickClient:
    """As `tenant`, for a service that has checked that the actor may do this one thing for them."""
    deadline = time.monotonic() + wait
    while not (account := credentials.open_account(actor, tenant)):
        _pause_until(deadline)
    return _client(account, namespace, deadline - time.monotonic())


def _client(account: str, namespace: ManagedNamespace, wait: float) -> QuickClient:
    key = f"{account}/{namespace.name}/{namespace.uid}"
    if not (token := tokens.get(key)):
        token = _bound_token(account, namespace.name, time.monotonic() + wait)
        tokens.set(key, token)
    return QuickClient(token, on_rejection=partial(tokens.delete, key))


def _bound_token(account: str, namespace: str, deadline: float) -> str:
    """Only a reconcile makes the account. One that was made here could be one that was revoked a moment ago."""
    token = ""
    while True:
        try:
            token = token or _request_token(account)
            if _may_look(token, namespace):
                return token
        except KubeError as error:
            if not error.absent and not (token and error.status == 401):
                raise
            token = ""
        _pause_until(deadline)


def _pause_until(deadline: float) -> None:
    """Before another try, if there is time for one."""
    if time.monotonic() >= deadline:
        raise NotYetBound
    time.sleep(0.1)


def _request_token(account: str) -> str:
    path = kinds.SERVICE_ACCOUNT.path(account, settings.PORTAL_TOKEN_NAMESPACE)
    request = {"spec": {"expirationSeconds": credentials.SHORTEST_TOKEN_SECONDS}}
    return QuickClient().request("POST", f"{path}/token", request)["status"]["token"]


def _may_look(token: str, namespace: str) -> bool:
    review = {"spec": {"resourceAttributes": {"namespace": namespace, "verb": "list", "resource": "pods"}}}
    return QuickClient(token).request("POST", _REVIEWS, review)["status"]["allowed"]
