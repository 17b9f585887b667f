"""The short-lived pod through which a volume is downloaded. Pure."""

import secrets

from django.conf import settings

from core import quantity
from core.kube import kinds, metadata, pods
from core.kube.kinds import Object

MOUNT = "/volume"
CONTAINER = "reader"
LONGEST_SECONDS = 6 * 3600
SIZE = {"cpu": "100m", "memory": "64Mi", "ephemeral-storage": "16Mi"}
# It ends by itself soon after `tar` does, in case whoever started it has died.
_COMMAND = ["sh", "-c", "sleep 60; while pidof tar >/dev/null; do sleep 10; done; sleep 120"]


def size() -> dict[str, str]:
    least = settings.PORTAL_CONTAINER_MIN
    return {name: max(amount, least.get(name, "0"), key=quantity.parse) for name, amount in SIZE.items()}


def reader(namespace: str, claim: str, beside: Object | None = None) -> Object:
    """`beside` is a pod that has the volume now. Most volumes can be mounted on only one node at a time."""
    security: Object = {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True}
    if settings.PORTAL_POD_SECURITY == "restricted":
        theirs = beside["spec"] if beside else {"containers": [{}]}
        named = theirs.get("securityContext", {}) | theirs["containers"][0].get("securityContext", {})
        user = named.get("runAsUser") or 1000
        security |= {"runAsNonRoot": True, "runAsUser": user, "capabilities": {"drop": ["ALL"]}}
    else:  # the files may be anyone's
        security |= {"runAsUser": 0, "capabilities": {"drop": ["ALL"], "add": ["DAC_OVERRIDE"]}}
    container = {
        "name": CONTAINER,
        "image": settings.PORTAL_VOLUME_READER_IMAGE,
        "command": _COMMAND,
        "volumeMounts": [{"name": "volume", "mountPath": MOUNT, "readOnly": True}],
        "resources": {"requests": size() | {"cpu": settings.PORTAL_CONTAINER_MIN["cpu"]}, "limits": size()},
        "securityContext": security,
    }
    spec: Object = {
        "containers": [container],
        "volumes": [{"name": "volume", "persistentVolumeClaim": {"claimName": claim, "readOnly": True}}],
        "restartPolicy": "Never",
        "activeDeadlineSeconds": LONGEST_SECONDS,
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
    }
    if beside:
        node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [beside["spec"]["nodeName"]]}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [node]}}
        spec |= {"affinity": {"nodeAffinity": required}, "tolerations": beside["spec"].get("tolerations", [])}
    name = f"volume-reader-{secrets.token_hex(4)}"
    return kinds.POD.new(name, namespace, labels={metadata.VOLUME_READER: "true"}, spec=spec)


def is_reader(pod: Object) -> bool:
    """Anyone can set the label. So the pod must also be as small and short-lived, and able to change nothing."""
    spec = pod["spec"]
    return (
        metadata.VOLUME_READER in kinds.labels_of(pod)
        and spec.get("activeDeadlineSeconds", LONGEST_SECONDS + 1) <= LONGEST_SECONDS
        and spec.get("automountServiceAccountToken") is False
        and all(volume.get("persistentVolumeClaim", {}).get("readOnly") for volume in spec.get("volumes", ()))
        and [container.get("command") for container in spec["containers"]] == [_COMMAND]
        and not (spec.get("initContainers") or spec.get("ephemeralContainers") or pods.extended(pod))
        and all(0 < pods.amount(pod, name, "limits") <= quantity.parse(most) for name, most in size().items())
    )
