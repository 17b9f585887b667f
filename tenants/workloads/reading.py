"""Asking the cluster what is in a namespace, and for a log, while a page waits. Each may raise `Fault`."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from core.actor import Actor
from core.errors import NotFound
from core.kube import kinds
from core.kube.kinds import Kind, Object
from core.kube.quick import LIMIT_SECONDS, QuickClient
from core.kube.rest import KubeError
from tenants.access import require_self_or_admin
from tenants.models import Tenant
from tenants.workloads import access, clients, inventory, states
from tenants.workloads.access import NamespaceAccess
from tenants.workloads.inventory import Inventory, Workload
from tenants.workloads.states import WorkloadState
from tenants.workloads.text import visible

MOST_EVENTS = 2000
LOG_BYTES = 256 * 1024
LOG_LINES = (1000, 50, 1)  # the cluster cuts off the newest end of what is too long, so then we ask for fewer
PAUSE_SECONDS = 3
_CACHED = {"resourceVersion": "0"}
_AT_REST = ("running", "stopped", "finished", "scheduled", "ready")

_silent_until: dict[str, float] = {}  # by kubeconfig


@contextmanager
def _unless_silent() -> Iterator[None]:
    """While the cluster hangs, one request at a time waits for it. Or open pages would take all threads."""
    cluster, began = settings.PORTAL_KUBECONFIG, time.monotonic()
    if until := _silent_until.get(cluster):
        if began < until:
            raise KubeError(gettext_noop("The cluster does not answer."))
        _silent_until[cluster] = began + LIMIT_SECONDS + PAUSE_SECONDS
    hangs = False
    try:
        yield
    except KubeError as error:
        hangs = not error.status and time.monotonic() - began > LIMIT_SECONDS - 0.5
        raise
    finally:
        if hangs:
            _silent_until[cluster] = time.monotonic() + PAUSE_SECONDS
        else:
            _silent_until.pop(cluster, None)


def _take_stock(client: QuickClient, namespace: str, wanted: Sequence[Kind], **query: str) -> Inventory:
    """All requests share one time limit. Events are read only if something needs explaining."""
    deadline = time.monotonic() + client.seconds

    def items(kind: Kind, **more: str) -> list[Object]:
        client.seconds = max(deadline - time.monotonic(), 0.01)
        try:
            return client.items(kind, namespace, **more)
        except KubeError as error:
            if error.status != 403 or kind is kinds.POD:  # a site's own role may leave a kind out
                raise
            return []

    listed = {kind: items(kind, **query) for kind in wanted}
    found = inventory.build(listed)
    if all(one.state.state in _AT_REST for one in found):
        return found
    return inventory.build(listed, items(kinds.EVENT, limit=str(MOST_EVENTS)))


def contents(
    actor: Actor, space: NamespaceAccess, *, wait: float = clients.WAIT_SECONDS, cached: bool = False
) -> Inventory:
    """`cached` lets the API server answer without asking etcd, which may be a moment behind."""
    with _unless_silent():
        client = clients.client_for(actor, space, wait=wait)
        access.note_visit(actor, space, "look")
        return _take_stock(client, space.namespace.name, inventory.KINDS, **(_CACHED if cached else {}))


def stuck_pods(space: NamespaceAccess) -> list[Workload]:
    """For its owner's overview. That must open no token account, so the portal's own right to list pods is used."""
    with _unless_silent():
        return _take_stock(QuickClient(), space.namespace.name, [kinds.POD], **_CACHED).stuck_pods


def of_tenant(actor: Actor, tenant: Tenant) -> list[Workload]:
    """Everything in the tenant's own namespaces.

    An admin gets the personal ones, with the portal's own right to list, and their owner sees that they looked.
    """
    if actor.tenant_id == tenant.pk:
        return [one for space in access.reachable(actor) for one in contents(actor, space, wait=2 * LIMIT_SECONDS)]
    if not actor.sees_all:
        require_self_or_admin(actor, tenant)
    found: list[Workload] = []
    for space in access.own(tenant):
        with _unless_silent():
            found += _take_stock(QuickClient(), space.namespace.name, inventory.KINDS)
        access.note_visit(actor, NamespaceAccess(space.namespace, space.title, False, True), "look")
    return found


@dataclass(frozen=True)
class LogTail:
    state: WorkloadState
    containers: list[str]
    container: str
    has_previous: bool
    text: str = ""
    is_cut: bool = False  # there is more than this


def log_tail(actor: Actor, space: NamespaceAccess, name: str, container: str = "", *, previous: bool) -> LogTail:
    """The end of a container's log, as text. By default, that of the container at fault, or else of the first."""
    namespace = space.namespace.name
    with _unless_silent():
        client = clients.client_for(actor, space)
        pod = client.get(kinds.POD, name, namespace)
        listed = () if not pod or states.is_true(pod, "Ready") else _events_of(client, pod)
    if not pod:
        raise NotFound(_("The pod `%s` is gone, and its log with it.") % name)
    state, status = states.of_pod(pod, listed), pod.get("status", {})
    names = [one["name"] for part in ("containers", "initContainers") for one in pod["spec"].get(part, ())]
    container = container if container in names else state.container or names[0]
    statuses = (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
    has_previous = any(one["name"] == container and one.get("lastState") for one in statuses)
    access.note_visit(actor, space, f"log {name}")
    data, is_cut = _last_lines(client, f"{kinds.POD.path(name, namespace)}/log", container, previous)
    return LogTail(state, names, container, has_previous, visible(data.decode(errors="replace")), is_cut)


def _events_of(client: QuickClient, pod: Object) -> list[Object]:
    return client.items(kinds.EVENT, kinds.namespace_of(pod), fieldSelector=f"involvedObject.uid={kinds.uid_of(pod)}")


def _last_lines(client: QuickClient, path: str, container: str, previous: bool) -> tuple[bytes, bool]:
    query = {"container": container, "previous": str(previous).lower(), "limitBytes": LOG_BYTES}
    for lines in LOG_LINES:
        try:
            data = client.text(path, query | {"tailLines": lines}, LOG_BYTES)
        except KubeError as error:
            if error.status != 400:  # the container has not run yet
                raise
            return b"", False
        if len(data) < LOG_BYTES:
            break
    return data, lines != LOG_LINES[0] or data.count(b"\n") >= lines
