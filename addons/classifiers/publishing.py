"""Writing to the cluster what the database says of labels and verdicts. Only what differs is written."""

from django.conf import settings

from addons.classifiers import manifests, ownership
from addons.classifiers.manifests import CLUSTER, CONFIG_MAP, FINALIZER, OWNERS, REPORT
from addons.classifiers.models import Classifier
from core.kube import apply
from core.kube.client import Client, KubeError
from core.kube.kinds import Kind, Object, labels_of


def label_cluster(client: Client) -> bool:
    """Whether the ConfigMap exists. It is read before the claims are, so of two passes the staler one gets a 409."""
    live = client.get(CONFIG_MAP, CLUSTER, settings.PORTAL_NAMESPACE)
    if not live:
        return False
    held = ownership.owners()
    earlier = live.get("data", {}).get(OWNERS, "")
    dropped = dict.fromkeys(line.partition(":")[0] for line in earlier.splitlines())
    patch = {
        "metadata": {"labels": dropped | {key: claim.value for key, claim in held.items()}},
        "data": {OWNERS: "".join(f"{key}: {claim.classifier.name}\n" for key, claim in held.items())},
    }
    wanted = apply.patched(live, patch)
    if (labels_of(wanted), wanted["data"][OWNERS]) != (labels_of(live), earlier):
        client.patch(CONFIG_MAP, live, patch)
    return True


def set_finalizer(client: Client, kind: Kind, cr: Object, *, present: bool) -> Object:
    finalizers = cr["metadata"].get("finalizers", [])
    if (FINALIZER in finalizers) == present:
        return cr
    others = [one for one in finalizers if one != FINALIZER]
    return client.patch(kind, cr, {"metadata": {"finalizers": [*others, FINALIZER] if present else others}})


def tell(client: Client, kind: Kind, row: Classifier) -> None:
    """The status, and the report once there is a verdict."""
    managed, waiting = ownership.split(row, ownership.owners())
    status = manifests.status(row.live, bool(row.matches), managed, waiting, row.failure)
    row.live = _set_status(client, kind, row.live, status)
    served, live = _report(client, row.name)
    if row.matches is None or not served:
        return
    wanted = manifests.report(row.live, row.matches)
    if not live:
        live = client.create(REPORT, wanted)
    elif apply.patched(live, wanted) != live:
        live = client.patch(REPORT, live, wanted)
    _set_status(client, REPORT, live, manifests.report_status(row.live, managed, waiting, row.failure))


def remove_report(client: Client, name: str) -> None:
    if live := _report(client, name)[1]:
        client.delete(REPORT, live)


def _report(client: Client, name: str) -> tuple[bool, Object | None]:
    """Whether the cluster has reports at all, and this classifier's."""
    try:
        return True, client.get(REPORT, manifests.report_name(name), settings.PORTAL_NAMESPACE)
    except KubeError as error:
        if error.status != 404:
            raise
        return False, None


def _set_status(client: Client, kind: Kind, live: Object, status: Object) -> Object:
    patch = apply.merge_patch(live.get("status", {}), status)
    return client.patch(kind, live, {"status": patch}, "status") if patch else live
