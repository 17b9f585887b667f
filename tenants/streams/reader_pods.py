"""Starting and removing the pod through which a volume is read.

It is made as the person, so their rights and the admission rules apply. Only the quota must not stand in its way:
someone who has left a course has none, and needs their files most.
"""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from core import quantity
from core.actor import Actor
from core.errors import Fault, NotFound, Refused
from core.kube import kinds, metadata, pods, readers
from core.kube.client import Client
from core.kube.kinds import Object, annotations_of, labels_of, name_of, namespace_of
from core.kube.manifests import QUOTA_NAMES
from core.kube.rest import KubeError, RestClient
from core.sync.models import ManagedNamespace
from core.text import time_or_none, timestamp
from tenants.workloads import clients
from tenants.workloads.access import NamespaceAccess

logger = logging.getLogger(__name__)

MOST_PAST_QUOTA = 3  # readers in one namespace
RAISED_SECONDS = 4  # Kubernetes admits by a quota's status, which follows its spec in a moment
ABANDONED = timedelta(minutes=1)


def plan(actor: Actor, access: NamespaceAccess, claim_name: str) -> Object:
    client, namespace, words = clients.client_for(actor, access), access.namespace.name, {"volume": claim_name}
    claim = client.get(kinds.CLAIM, claim_name, namespace)
    if not claim or kinds.is_terminating(claim):
        raise NotFound(_("There is no volume `%(volume)s`, or it is being deleted.") % words)
    if claim.get("status", {}).get("phase") != "Bound":
        raise Refused("", _("The volume `%(volume)s` has not been used yet, so it holds no files.") % words)
    if claim["spec"].get("volumeMode") == "Block":
        raise Refused("", _("The volume `%(volume)s` is a raw disk, so it has no files to download.") % words)
    beside = next((pod for pod in _pods(client, namespace) if _has_mounted(pod, claim_name)), None)
    if beside and "ReadWriteOncePod" in claim["spec"]["accessModes"]:
        text = _("Only one pod at a time can use the volume `%(volume)s`. Stop `%(pod)s` first.")
        raise Refused("", text % (words | {"pod": name_of(beside)}))
    return readers.reader(namespace, claim_name, beside)


def start(actor: Actor, access: NamespaceAccess, pod: Object) -> None:
    client = clients.client_for(actor, access)
    if _try(client, pod):
        return
    for _attempt in range(3):  # a reconcile may put the quota back under us
        with _room_for(pod, access.namespace):
            until = time.monotonic() + RAISED_SECONDS
            while time.monotonic() < until:
                if _try(client, pod):
                    return
                time.sleep(0.1)
    raise Refused("", _("More is running here than the quota allows. Stop something, then download again."))


def remove(pod: Object) -> None:
    """As the portal, since the person's access may be what has ended. Readers that a crash left go too."""
    path, selector = kinds.POD.path(namespace=namespace_of(pod)), {"labelSelector": metadata.VOLUME_READER}
    try:
        for fields in (f"metadata.name={name_of(pod)}", "status.phase!=Running,status.phase!=Pending"):
            Client().request("DELETE", path, {"gracePeriodSeconds": 1}, selector | {"fieldSelector": fields})
    except Fault as fault:
        logger.warning("The pod %s is left to end by itself: %s", kinds.key_of(pod), fault)


def _pods(client: RestClient, namespace: str) -> list[Object]:
    return [pod for page in client.pages(kinds.POD, namespace) for pod in page["items"]]


def _has_mounted(pod: Object, claim: str) -> bool:
    claims = (volume.get("persistentVolumeClaim", {}).get("claimName") for volume in pod["spec"].get("volumes", ()))
    return claim in claims and bool(pod["spec"].get("nodeName")) and pods.is_staying(pod)


def _try(client: RestClient, pod: Object) -> bool:
    try:
        client.create(kinds.POD, pod)
    except KubeError as error:
        if error.status == 403 and "exceeded quota" in str(error):
            return False
        raise
    return True


@contextmanager
def _room_for(pod: Object, namespace: ManagedNamespace) -> Iterator[None]:
    """Raise the quota by what the readers need. If we die meanwhile, the drift check puts it back."""
    portal, raised = Client(), None
    quota = portal.get(kinds.RESOURCE_QUOTA, QUOTA_NAMES[namespace.prefix], namespace.name)
    if quota and _may_raise(portal, quota):
        count = min(1 + sum(map(readers.is_reader, _pods(portal, namespace.name))), MOST_PAST_QUOTA)
        with _unless_raced():
            raised = _set(portal, quota, with_room(quota["spec"]["hard"], pod, count), timestamp(timezone.now()))
    try:
        yield
    finally:
        if quota and raised:
            _put_back(portal, quota, raised)


def _may_raise(portal: Client, quota: Object) -> bool:
    """Not on top of another download's raise. Where no pod may run, only if no controller could take the room."""
    since = time_or_none(annotations_of(quota).get(metadata.RAISED_AT))
    if since and timezone.now() - since < ABANDONED:
        return False
    if quota["spec"]["hard"].get("pods") != "0":
        return True
    namespace = portal.get(kinds.NAMESPACE, namespace_of(quota))
    if not namespace or labels_of(namespace).get(metadata.STOPPED) != "true":
        raise Refused("", _("Nothing may run here at the moment, so the volume cannot be read."))
    return True


def with_room(hard: dict[str, str], pod: Object, count: int) -> dict[str, str]:
    """The limits that must rise for so many such pods."""
    needs = {key: pods.usage(pod, key) if pods.is_compute(key) else int(key in ("pods", "count/pods")) for key in hard}
    return {
        key: f"{math.ceil((quantity.parse(hard[key]) + count * need) * 1000)}m" for key, need in needs.items() if need
    }


def _set(portal: Client, quota: Object, hard: dict[str, str], raised_at: str | None) -> Object:
    patch = {"metadata": {"annotations": {metadata.RAISED_AT: raised_at}}, "spec": {"hard": hard}}
    return portal.patch(kinds.RESOURCE_QUOTA, quota, patch)


def _put_back(portal: Client, before: Object, raised: Object) -> None:
    """Only the limits that are still as we raised them: a reconcile may have written newer ones."""
    for _attempt in range(10):
        if not (live := portal.get(kinds.RESOURCE_QUOTA, name_of(before), namespace_of(before))):
            return
        now, ours = live["spec"]["hard"], raised["spec"]["hard"]
        with _unless_raced():
            _set(
                portal,
                live,
                {key: old for key, old in before["spec"]["hard"].items() if now.get(key) == ours[key]},
                None,
            )
            return


@contextmanager
def _unless_raced() -> Iterator[None]:
    try:
        yield
    except KubeError as error:
        if not error.raced:
            raise
