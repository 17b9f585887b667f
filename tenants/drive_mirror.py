"""What the latest CrownLabs needs to mount a drive: a mirror claim in the personal namespace, and files it may write.

Its provisioner binds the mirror to the drive's own volume, so a mirror holds no data and goes with its namespace.
A Job gives the drive to the user that instances run as. The names and labels are CrownLabs', so either operator goes
on where the other has stopped.
"""

from django.conf import settings

from core import names
from core.errors import Fault
from core.kube import apply, crownlabs, kinds, metadata
from core.kube.client import ClusterClient
from core.kube.kinds import Object, is_terminating, labels_of, name_of, namespace_of, uid_of
from core.kube.manifests import ManifestBuilder
from core.kube.rest import KubeError
from tenants.models import Tenant

JOB_IMAGE = "busybox"
JOB_PATH = "/media/mydrive"
JOB_COMMAND = ["chown", "-R", "1010:1010", JOB_PATH]
JOB_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER"]
# The Job's pod keeps a purged drive from going, and a failed Job from being tried again, until the Job is gone.
JOB_DEADLINE_SECONDS = 3600
JOB_KEPT_SECONDS = 600

DONE, PENDING = "completed", "pending"


def mirror_spec(drive_name: str) -> Object:
    source = {"kind": kinds.CLAIM.name, "name": drive_name, "namespace": settings.PORTAL_DRIVE_NAMESPACE}
    return {
        "accessModes": ["ReadWriteMany"],
        "storageClassName": settings.PORTAL_DRIVE_MIRROR_CLASS,
        "resources": {"requests": {"storage": crownlabs.MIRROR_SIZE}},
        "dataSourceRef": source,
    }


def mirror(tenant: Tenant, drive: Object) -> Object:
    builder = ManifestBuilder(tenant.owner, metadata.selector() | {metadata.VOLUME_TYPE: "mirror"})
    name = crownlabs.mirror_name(tenant.name)
    return builder.new(kinds.MIRROR, name, tenant.personal.name, spec=mirror_spec(name_of(drive)))


def job(tenant: Tenant, drive: Object) -> Object:
    """The admission policy `drive-jobs` lets the portal start this and nothing else."""
    size = {"cpu": "100m", "memory": "128Mi"}
    container = {
        "name": "chown",
        "image": JOB_IMAGE,
        "command": JOB_COMMAND,
        "volumeMounts": [{"name": "drive", "mountPath": JOB_PATH}],
        "resources": {"requests": size, "limits": size},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"], "add": JOB_CAPABILITIES},
        },
    }
    pod = {
        "restartPolicy": "OnFailure",
        "automountServiceAccountToken": False,
        "containers": [container],
        "volumes": [{"name": "drive", "persistentVolumeClaim": {"claimName": name_of(drive)}}],
    }
    spec = {
        "backoffLimit": 3,
        "activeDeadlineSeconds": JOB_DEADLINE_SECONDS,
        "ttlSecondsAfterFinished": JOB_KEPT_SECONDS,
        "template": {"spec": pod},
    }
    builder = ManifestBuilder(tenant.owner, metadata.selector())
    item = builder.new(kinds.JOB, _job_name(drive), namespace_of(drive), spec=spec)
    # So that its success is not taken for that of a later drive of this name.
    owner = {"apiVersion": "v1", "kind": kinds.CLAIM.name, "name": name_of(drive), "uid": uid_of(drive)}
    item["metadata"]["ownerReferences"] = [owner]
    return item


def mark(cluster: ClusterClient, tenant: Tenant, wanted: Object, live: Object | None) -> None:
    """Add to the drive's manifest which namespace may mirror it, and whether its Job has run."""
    allowed = f"{metadata.TYPE}=tenant,{metadata.NAME}={names.fit(tenant.name)}"
    wanted["metadata"]["annotations"][metadata.MIRROR_TARGETS] = allowed
    is_done = live and (labels_of(live).get(metadata.PROVISIONING) == DONE or _status(cluster, live).get("succeeded"))
    wanted["metadata"]["labels"][metadata.PROVISIONING] = DONE if is_done else PENDING


def converge(cluster: ClusterClient, tenant: Tenant, drive: Object, *, is_done: bool) -> None:
    """For a bound drive and an open namespace."""
    started = None if is_done else cluster.get(kinds.JOB, _job_name(drive), namespace_of(drive))
    if not is_done and not started:
        cluster.create(kinds.JOB, job(tenant, drive))
    _converge_mirror(cluster, mirror(tenant, drive), drive)
    for condition in (started or {}).get("status", {}).get("conditions") or []:
        if (condition["type"], condition["status"]) == ("Failed", "True"):
            raise Fault(
                f"The Job {namespace_of(drive)}/{_job_name(drive)} could not give the drive to its user: "
                f"{condition.get('message', '').rstrip('.')}. It is tried again once it is gone.",
                lasting=True,
            )


def _converge_mirror(cluster: ClusterClient, wanted: Object, drive: Object) -> None:
    live = cluster.get(kinds.MIRROR, name_of(wanted), namespace_of(wanted))
    if live and is_terminating(live):
        return
    if live and not _leads_to(cluster, live, drive):
        raise Fault(
            f"The claim {kinds.key_of(live)} does not lead to the drive {name_of(drive)}. "
            "Delete that claim, and a new mirror is made.",
            lasting=True,
        )
    try:
        apply.converge(cluster, wanted, live)
    except KubeError as error:
        if "status unknown for quota" in str(error):  # a 403, but one that passes by itself
            raise Fault(f"Waiting for Kubernetes to count the quota of {namespace_of(wanted)}.") from error
        raise


def _leads_to(cluster: ClusterClient, live: Object, drive: Object) -> bool:
    """A mirror stays on the volume that it was bound to, even after the drive was deleted and made again."""
    source = live["spec"].get("dataSourceRef") or {}
    volume = cluster.get(kinds.VOLUME, name) if (name := live["spec"].get("volumeName")) else None
    mirrored = labels_of(volume).get(metadata.MIRRORED_VOLUME) if volume else None
    is_named = (source.get("namespace"), source.get("name")) == (namespace_of(drive), name_of(drive))
    return is_named and mirrored in (None, drive["spec"]["volumeName"])


def _status(cluster: ClusterClient, drive: Object) -> Object:
    return (cluster.get(kinds.JOB, _job_name(drive), namespace_of(drive)) or {}).get("status", {})


def _job_name(drive: Object) -> str:
    return names.fit(f"{name_of(drive)}-provision")
