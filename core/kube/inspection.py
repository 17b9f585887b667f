"""Looking inside one namespace, to be sure that it is empty before it is removed.

The portal's account can read no tenant's objects, so it binds itself to a role for the length of the look.
"""

import time

from django.conf import settings

from core.errors import Fault
from core.kube import crownlabs, kinds, metadata
from core.kube.kinds import Kind, name_of
from core.kube.manifests import role_ref, service_account
from core.kube.rest import RestClient

ROLE = "tenant-portal-inspect"
KINDS = [
    Kind("", version, plural)
    for version, plurals in {
        "v1": "persistentvolumeclaims pods configmaps secrets services serviceaccounts",
        "apps/v1": "deployments replicasets statefulsets",
        "batch/v1": "jobs cronjobs",
        "autoscaling/v2": "horizontalpodautoscalers",
        "policy/v1": "poddisruptionbudgets",
        "networking.k8s.io/v1": "ingresses",
        "crownlabs.polito.it/v1alpha2": "instances templates",
    }.items()
    for plural in plurals.split()
]
_BUILT_IN = {("configmaps", "kube-root-ca.crt"), ("serviceaccounts", "default"), ("secrets", crownlabs.DRIVE_SECRET)}
# Under CrownLabs' rules a tenant can make none of these, and its other components put some into every namespace.
_NOT_WORK = ("configmaps", "secrets", "serviceaccounts")
_TRIES = 20


def holds_nothing(client: RestClient, namespace: str) -> bool:
    subjects = [service_account(metadata.MANAGER, settings.PORTAL_NAMESPACE)]
    binding = client.get(kinds.ROLE_BINDING, ROLE, namespace) or client.create(
        kinds.ROLE_BINDING, kinds.ROLE_BINDING.new(ROLE, namespace, roleRef=role_ref(ROLE), subjects=subjects)
    )
    counted = [kind for kind in KINDS if not (settings.PORTAL_CROWNLABS and kind.plural in _NOT_WORK)]
    try:
        return all((kind.plural, name) in _BUILT_IN for kind in counted for name in _some(client, kind, namespace))
    finally:
        client.delete(kinds.ROLE_BINDING, binding)


def _some(client: RestClient, kind: Kind, namespace: str, tries: int = _TRIES) -> list[str]:
    query = {"limit": "2"}
    if settings.PORTAL_CROWNLABS and kind.plural == kinds.MIRROR.plural:  # a mirror's data is in another namespace
        query["labelSelector"] = f"{metadata.VOLUME_TYPE}!=mirror"
    try:
        page = client.request("GET", kind.path(namespace=namespace), query=query)
    except Fault as fault:
        if getattr(fault, "status", 0) == 404 and kind.api_version.startswith(metadata.CROWNLABS):
            return []  # its CRD is not installed
        if not fault.lasting or not tries:
            raise
        time.sleep(0.1)  # a new binding takes a moment to count
        return _some(client, kind, namespace, tries - 1)
    return [name_of(item) for item in page["items"]]
