"""Waking the controllers of a namespace in which pods may run again.

While its pods are refused, a controller waits longer and longer between tries, up to 16 minutes. Any change to its
object makes it try at once. We change an annotation through `status`, by which no right to change a spec is needed.
"""

import time
from contextlib import suppress

from django.utils import timezone

from core.kube import kinds, metadata
from core.kube.kinds import Kind, Object
from core.kube.rest import KubeError, RestClient

KINDS = (kinds.REPLICA_SET, kinds.STATEFUL_SET, kinds.JOB)
QUOTA_SECONDS = 2


def wake(client: RestClient, namespace: str) -> None:
    """A refusal is no fault: the pods then start later."""
    try:
        listed = ((kind, item) for kind in KINDS for page in client.pages(kind, namespace) for item in page["items"])
        if stalled := [(kind, item) for kind, item in listed if _lacks_pods(kind, item)]:
            _await_quotas(client, namespace)
        patch = {"metadata": {"annotations": {metadata.WOKEN_AT: timezone.now().isoformat()}}}
        for kind, item in stalled:
            with suppress(KubeError):  # it has changed meanwhile, which wakes it too
                client.patch(kind, item, patch, "status")
    except KubeError as error:
        if not error.lasting:
            raise


def _lacks_pods(kind: Kind, item: Object) -> bool:
    status = item.get("status", {})
    if kind is kinds.JOB:
        return not status.get("active") and not any(one["status"] == "True" for one in status.get("conditions", ()))
    return status.get("replicas", 0) < item["spec"].get("replicas", 1)


def _await_quotas(client: RestClient, namespace: str) -> None:
    """Kubernetes admits pods by a quota's status, which follows its spec."""
    end = time.monotonic() + QUOTA_SECONDS
    while time.monotonic() < end:
        quotas = client.request("GET", kinds.RESOURCE_QUOTA.path(namespace=namespace))["items"]
        if all(one["spec"].get("hard") == one.get("status", {}).get("hard") for one in quotas):
            return
        time.sleep(0.05)
