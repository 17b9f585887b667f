"""The personal drive: a volume claim outside the tenant's namespaces, and a Secret that says how to mount it.

A claim's spec is never changed, so a new class or size counts for new drives only.
"""

import base64
import itertools
from collections.abc import Iterator, Mapping

from django.conf import settings

from core import names
from core.errors import Fault
from core.kube import apply, crownlabs, kinds, metadata
from core.kube.client import ClusterClient
from core.kube.kinds import Object, annotations_of, is_terminating, labels_of, name_of
from core.kube.manifests import ManifestBuilder
from core.sync.namespaces import NotTakenOver, State, deletion_annotations
from tenants import drive_mirror, manifests
from tenants.models import Tenant

NOT_NFS = f"Its volume names no NFS server and path, so there is no {crownlabs.DRIVE_SECRET} Secret for it."


def claim(tenant: Tenant, name: str) -> Object:
    spec = {
        "accessModes": ["ReadWriteMany"],
        "storageClassName": settings.PORTAL_DRIVE_CLASS,
        "resources": {"requests": {"storage": settings.PORTAL_DRIVE_SIZE}},
    }
    builder = ManifestBuilder(tenant.owner, metadata.selector())
    item = builder.new(kinds.CLAIM, name, settings.PORTAL_DRIVE_NAMESPACE, spec=spec)
    annotations = manifests.identity(tenant) | deletion_annotations(tenant) | {metadata.OWNER_SINCE: _since(tenant)}
    item["metadata"]["annotations"] |= {key: value for key, value in annotations.items() if value}
    return item


def secret(tenant: Tenant, server: str, path: str) -> Object:
    data = {key: base64.b64encode(text.encode()).decode() for key, text in (("server-name", server), ("path", path))}
    builder = ManifestBuilder(tenant.owner, metadata.selector())
    return builder.new(kinds.SECRET, crownlabs.DRIVE_SECRET, tenant.personal.name, type="Opaque", data=data)


def address(volume: Object) -> tuple[str, str] | None:
    """The NFS server and path of a volume from Rook, from the NFS CSI driver, or of the built-in type."""
    if nfs := volume["spec"].get("nfs"):
        return settings.PORTAL_DRIVE_SERVER or nfs["server"], nfs["path"]
    given = _lowered(volume["spec"].get("csi", {}).get("volumeAttributes", {}))
    if not given.get("server") or not given.get("share"):
        return None
    server = settings.PORTAL_DRIVE_SERVER or server_name(given)
    # Where volumes are folders of one share, the share alone would open everybody's drive.
    return server, f"{given['share'].rstrip('/')}/{given['subdir']}" if given.get("subdir") else given["share"]


def server_name(parameters: Mapping[str, str]) -> str:
    """From a volume or its class. Rook names a Service alone, and gives its namespace as `clusterID`."""
    given = _lowered(parameters)
    server = given.get("server", "")
    is_bare = server and not {".", ":"} & set(server)
    return f"{server}.{given['clusterid']}" if is_bare and given.get("clusterid") else server


def _lowered(parameters: Mapping[str, str]) -> dict[str, str]:
    return {key.lower(): text for key, text in parameters.items()}


def converge(cluster: ClusterClient, tenant: Tenant) -> None:
    """After the personal namespace. The drive is made with that, and outlives it until the tenant is purged."""
    name, live = _find(cluster, tenant)
    is_open = tenant.personal.state == State.READY
    if tenant.purging:
        if live and not is_terminating(live):
            cluster.delete(kinds.CLAIM, live)
    elif live and is_terminating(live):
        if is_open:
            raise Fault(f"The drive {name} is being deleted. A new one is made once it is gone.")
    elif live or is_open:
        wanted = claim(tenant, name)
        volume = _volume(cluster, live) if live else None
        where = address(volume) if volume else None
        if volume and not where:
            wanted["metadata"]["annotations"][metadata.PROBLEM] = NOT_NFS
        if crownlabs.has_mirrors():
            drive_mirror.mark(cluster, tenant, wanted, live)
        apply.converge(cluster, wanted, live)
        _allow(cluster, tenant, ":".join(where) if where else None)
        if where and is_open:
            apply.ensure(cluster, secret(tenant, *where))
        if live and volume and is_open and crownlabs.has_mirrors():
            is_done = labels_of(wanted)[metadata.PROVISIONING] == drive_mirror.DONE
            drive_mirror.converge(cluster, tenant, live, is_done=is_done)


def _allow(cluster: ClusterClient, tenant: Tenant, share: str | None) -> None:
    """Tell the admission policies which NFS share the tenant's pods may mount."""
    for record in tenant.namespaces:
        live = cluster.get(kinds.NAMESPACE, record.name) if record.state == State.READY else None
        if live and tenant.owner.has_marked(live) and annotations_of(live).get(metadata.DRIVE) != share:
            cluster.patch(kinds.NAMESPACE, live, {"metadata": {"annotations": {metadata.DRIVE: share}}})


def _volume(cluster: ClusterClient, live: Object) -> Object | None:
    is_bound = live.get("status", {}).get("phase") == "Bound"
    return cluster.get(kinds.VOLUME, live["spec"]["volumeName"]) if is_bound else None


def _names(tenant: Tenant) -> Iterator[str]:
    yield f"{crownlabs.dashed(names.fit(tenant.name, 200))}-drive"
    for attempt in itertools.count():
        yield names.hashed(f"drive-{crownlabs.dashed(tenant.name)}", tenant.name, names.MAX_LABEL, attempt)


def _find(cluster: ClusterClient, tenant: Tenant) -> tuple[str, Object | None]:
    """The tenant's drive, or else the first free name for one."""
    for found in cluster.owned(kinds.CLAIM, tenant.owner, settings.PORTAL_DRIVE_NAMESPACE):
        if is_theirs(tenant, found):
            return name_of(found), found
    for name in _names(tenant):
        live = cluster.get(kinds.CLAIM, name, settings.PORTAL_DRIVE_NAMESPACE)
        if not live or is_theirs(tenant, live):
            break
        if crownlabs.made_for(live) == tenant.owner:
            raise NotTakenOver(kinds.CLAIM, name)
    return name, live


def is_theirs(tenant: Tenant, live: Object) -> bool:
    """A drive that was left behind is not inherited by another account of the same name. A rebound tenant keeps it."""
    annotations = annotations_of(live)
    subs = {annotations.get(metadata.SUB), tenant.sub} - {None}
    return tenant.owner.has_marked(live) and (len(subs) < 2 or annotations.get(metadata.OWNER_SINCE) == _since(tenant))


def _since(tenant: Tenant) -> str:
    return tenant.created_at.isoformat()
