"""Changing what runs in a namespace, as the actor. These ask the cluster, so call them outside any transaction.

The cluster may have changed since a page was drawn. So a button names its object by `uid` too, and never reaches a
newer one of the same name.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor
from core.audit.models import record
from core.errors import Forbidden, Refused
from core.kube import kinds, metadata
from core.kube.kinds import Kind, Object
from core.kube.quick import QuickClient
from core.kube.rest import KubeError
from tenants.workloads import access, applying, clients, inventory, pasted, refusals
from tenants.workloads.access import NamespaceAccess
from tenants.workloads.applying import ApplyOutcome

ACTIONS = ("restart", "stop", "start")
REPLICAS = metadata.OURS + "replicas"  # on what was stopped: how many it had
APPLY_SECONDS = 10  # for each request; admission webhooks may take as long


def act(*, actor: Actor, namespace: str, kind: Kind, name: str, uid: str, action: str) -> None:
    """`action` is one of `ACTIONS`. Stopping keeps volumes, and starting brings back as many pods as there were."""
    space = access.require(actor, namespace, write=True)
    client = clients.client_for(actor, space)
    with _explained():
        if not (live := _find(client, kind, namespace, name, uid)):
            raise Refused("", _("`%s` is gone, or was made anew. Look at the list again.") % name)
        if action == "restart" and (replaced := _pods_to_replace(client, kind, live)):
            for pod in replaced:
                client.delete(kinds.POD, pod)
        elif patch := _patch(kind, live, action):
            patch["metadata"] = {**patch.get("metadata", {}), "uid": kinds.uid_of(live)}
            client.request("PATCH", kind.path(name, namespace), patch)
        else:
            return
    _audit(actor, space, action, f"{kind.name} {name}")


def _pods_to_replace(client: QuickClient, kind: Kind, live: Object) -> list[Object]:
    """A rolling restart starts the new pod first. That never ends if the quota or the volume has room for only one."""
    if kind is kinds.POD:
        return [live] if inventory.controller_of(live) else []
    pods = client.items(kinds.POD, kinds.namespace_of(live)) if kind in inventory.SCALED else []
    return [pod for pod in pods if inventory.controller_of(pod) == (kind.name, kinds.name_of(live))]


def _patch(kind: Kind, live: Object, action: str) -> Object:
    """Empty if it is as wanted already."""
    spec = live["spec"]
    if kind in (kinds.JOB, inventory.CRON_JOB) and action != "restart":
        return {} if spec.get("suspend", False) == (action == "stop") else {"spec": {"suspend": action == "stop"}}
    if kind not in inventory.SCALED:
        raise Refused("", _("That cannot be done to a %s. Delete it, and apply its YAML again.") % kind.name)
    replicas = spec.get("replicas", 1)
    if action == "restart":  # it has no pod, and this has it try again at once
        note = {"kubectl.kubernetes.io/restartedAt": timezone.now().isoformat()}
        return {"spec": {"template": {"metadata": {"annotations": note}}}}
    if action == "stop":
        if spec.get("persistentVolumeClaimRetentionPolicy", {}).get("whenScaled") == "Delete":
            raise Refused("", _("Stopping it would delete its volumes, since it says `whenScaled: Delete`."))
        return {"metadata": {"annotations": {REPLICAS: str(replicas)}}, "spec": {"replicas": 0}} if replicas else {}
    had = kinds.annotations_of(live).get(REPLICAS, "")
    wanted = int(had) if had.isdecimal() and len(had) < 5 else 1
    return {} if replicas else {"metadata": {"annotations": {REPLICAS: None}}, "spec": {"replicas": wanted or 1}}


def require_deletable(space: NamespaceAccess, kind: Kind) -> None:
    if kind is kinds.CLAIM and space.as_staff:
        raise Forbidden(_("Only its owner can delete a volume."))


def delete(*, actor: Actor, namespace: str, kind: Kind, name: str, uid: str) -> None:
    """With its pods. What is gone already counts as deleted. The caller has asked first."""
    space = access.require(actor, namespace, write=True)
    require_deletable(space, kind)
    client = clients.client_for(actor, space)
    with _explained():
        if not (live := client.get(kind, name, namespace)):
            return
        if uid != kinds.uid_of(live):
            raise Refused("", _("`%s` was made anew since you saw it, so it is not deleted. Look again.") % name)
        options = {"preconditions": {"uid": uid}, "propagationPolicy": "Background"}
        client.request("DELETE", kind.path(name, namespace), options)
    _audit(actor, space, "delete", f"{kind.name} {name}")


def apply(*, actor: Actor, namespace: str, text: str, dry_run: bool) -> tuple[list[ApplyOutcome], bool]:
    """Each object's outcome, and whether that is of a real run. Nothing is applied unless all pass a dry run."""
    space = access.require(actor, namespace, write=True)
    objects = pasted.read(text)
    client = clients.client_for(actor, space)
    client.request("GET", "/version")  # so that an outage shows within the usual time
    client.seconds = APPLY_SECONDS
    trial = applying.apply(client, namespace, objects, dry_run=True)
    if dry_run or any(one.refused for one in trial):
        return trial, False
    subjects = ", ".join(one.subject for one in trial)
    _audit(actor, space, "apply", subjects)  # first, since an outage can end it halfway
    outcomes = applying.apply(client, namespace, objects, dry_run=False)
    return [real if real.refused else tried for tried, real in zip(trial, outcomes, strict=True)], True


def _find(client: QuickClient, kind: Kind, namespace: str, name: str, uid: str) -> Object | None:
    live = client.get(kind, name, namespace)
    return live if live and kinds.uid_of(live) == uid else None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except KubeError as error:
        if error.status not in (400, 403, 404, 409, 422):
            raise
        raise Refused("", refusals.explain(error.said)) from None


def _audit(actor: Actor, space: NamespaceAccess, verb: str, subject: str) -> None:
    """Kinds and names only: YAML may hold a secret."""
    owner, subject = space.namespace.owner, subject[:500]
    if space.as_staff:
        access.note_visit(actor, space, f"{verb} {subject}")
    else:
        details = {"namespace": space.namespace.name, "name": subject}
        course = space.workspace.name if space.workspace else ""
        record(actor, f"{verb} workload", owner.kind, owner.name, workspace=course, after=details)
