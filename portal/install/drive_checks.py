"""For `doctor`: whether drives can be made, mirrored and mounted. Each concern is a problem and its fix."""

from collections.abc import Iterator

from django.conf import settings

from core.kube import crownlabs, kinds, metadata
from core.kube.client import Client
from core.kube.kinds import Kind, name_of
from portal.install import probe
from tenants import drive, drive_mirror

STORAGE_CLASS = Kind("StorageClass", "storage.k8s.io/v1", "storageclasses")
_ANY_CLASS = {metadata.STORAGE_CLASSES: "*"}


def concerns(client: Client) -> Iterator[tuple[str, str]]:
    classes = {name_of(item): item for page in client.pages(STORAGE_CLASS) for item in page["items"]}
    for setting in ("PORTAL_DRIVE_CLASS", "PORTAL_DRIVE_MIRROR_CLASS"):
        if (name := getattr(settings, setting)) and name not in classes:
            yield f"There is no StorageClass {name}, so its claims stay Pending.", f"Create it, or correct {setting}."
    if crownlabs.has_mirrors():
        trial = kinds.CLAIM.new("doctor", spec=drive_mirror.mirror_spec("doctor"))
        if "dataSourceRef" not in probe.attempt(client, trial, granted=_ANY_CLASS, writer="portal")["spec"]:
            yield (
                "The API server drops a claim's source in another namespace, so no mirror can be made.",
                f"Switch on its feature gate {crownlabs.MIRROR_GATE}.",
            )
        return
    mirroring = [name for name, item in classes.items() if item["provisioner"] == crownlabs.MIRROR_PROVISIONER]
    if settings.PORTAL_CROWNLABS and mirroring:
        yield (
            "This CrownLabs mounts drives through mirror claims, and the portal makes none.",
            f"Set PORTAL_DRIVE_MIRROR_CLASS={mirroring[0]}, and apply `tenant-portal manifests` again.",
        )
    server = drive.server_name(classes.get(settings.PORTAL_DRIVE_CLASS, {}).get("parameters", {}))
    if server and not settings.PORTAL_DRIVE_SERVER and _is_a_service(server, client):
        yield (
            f"The NFS server {server} looks like the name of a Service. A kubelet asks its node's resolver, not the "
            "cluster's DNS, so pods may fail to mount their drive.",
            "Set PORTAL_DRIVE_SERVER to an address that the nodes can reach, such as the Service's cluster IP. "
            "If they do resolve this name, set it to the name.",
        )


def _is_a_service(server: str, client: Client) -> bool:
    """`name`, `name.namespace`, or either with `.svc`."""
    _, *rest = server.rstrip(".").split(".")
    if len(rest) == 1:
        return client.get(kinds.NAMESPACE, rest[0]) is not None
    return "svc" in rest if rest else ":" not in server
