"""The service account through which starters are applied and last logs are read.

The portal's own account may do neither. This one is bound to a member's roles in each team's namespace, and in the
probe namespace for dry runs. Its short-lived token stays in the memory of the process that asked for it.
"""

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache

from core.errors import Fault
from core.kube import kinds
from core.kube.client import Client
from core.kube.kinds import Object
from core.kube.manifests import service_account
from core.kube.quick import QuickClient
from core.kube.rest import READ_SECONDS, KubeError
from tenants.credentials.services import SHORTEST_TOKEN_SECONDS
from tenants.workloads.clients import KEPT_SECONDS

NAME = "assignments"  # the accounts of people end in random digits, so none is called this

_tokens = LocMemCache(__name__, {"TIMEOUT": KEPT_SECONDS})


def subject() -> Object:
    return service_account(NAME, settings.PORTAL_TOKEN_NAMESPACE)


def client(seconds: float = READ_SECONDS) -> QuickClient:
    """`seconds` are for each request. It does not use the database."""
    cluster = settings.PORTAL_KUBECONFIG
    if not (token := _tokens.get(cluster)):
        _tokens.set(cluster, token := _request_token())
    return QuickClient(token, seconds=seconds, on_rejection=_tokens.clear)


def _request_token() -> str:
    path = kinds.SERVICE_ACCOUNT.path(NAME, settings.PORTAL_TOKEN_NAMESPACE)
    try:
        granted = Client().request("POST", f"{path}/token", {"spec": {"expirationSeconds": SHORTEST_TOKEN_SECONDS}})
    except KubeError as error:
        if error.absent:
            message = f"The service account `{NAME}` is missing. An operator must apply `tenant-portal manifests`."
            raise Fault(message, lasting=True) from error
        raise
    return granted["status"]["token"]
