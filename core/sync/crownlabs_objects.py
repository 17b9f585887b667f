"""Telling what the CrownLabs operator made for a CR, and what on that CR only looks like our own record."""

from core.kube import crownlabs, metadata
from core.kube.cache import ClusterCache
from core.kube.client import ClusterClient
from core.kube.kinds import Kind, Object, annotations_of, uid_of
from core.kube.metadata import Owner

KindAndObject = tuple[Kind, Object]


def belongs(item: Object, cr: Object) -> bool:
    """By UID, since a reference to an earlier CR of this name is not to this one."""
    return (crownlabs.reference(item) or {}).get("uid") == uid_of(cr)


def known_objects(cluster: ClusterClient | ClusterCache, owner: Owner) -> list[KindAndObject]:
    return [(kind, item) for kind, *key in crownlabs.known_objects(owner) if (item := cluster.get(kind, *key))]


def untrusted_annotations(cluster: ClusterClient | ClusterCache, owner: Owner, cr: Object) -> list[str]:
    """The annotations to disbelieve on a CrownLabs CR that this database has never written.

    CrownLabs lets anyone annotate their own Tenant, and a manager every Tenant, so a username or account named there
    proves nothing. Only an object with our labels shows that we have been here, before the database was lost.
    """
    keys = sorted(key for key in annotations_of(cr) if key.startswith(metadata.OURS))
    found = [item for _, item in known_objects(cluster, owner)] if keys else []
    return [] if any(map(owner.has_marked, found)) and not any(belongs(item, cr) for item in found) else keys
