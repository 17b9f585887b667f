"""What a namespace is granted, as the annotations that the admission policies read. Pure.

Each holds a list with commas, and a missing one is an empty list. `*` stands for any.
"""

from collections.abc import Mapping
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from core import quantity, quota
from core.kube import metadata
from core.kube.kinds import Object
from core.permissions import EVERY, Permissions

INGRESSES = "count/ingresses.networking.k8s.io"
SERVICE_TYPES = ("services.nodeports", "services.loadbalancers")


def annotations(namespace: str, hard: Mapping[str, str], permissions: Permissions) -> dict[str, str]:
    """`hard` is the namespace's quota. A site that allows Ingresses to all by its own limits keeps any host name."""
    domain = settings.PORTAL_INGRESS_DOMAIN if permissions.ingress else ""
    for_all = quantity.parse(settings.PORTAL_NAMESPACE_LIMITS.get(INGRESSES, 0))
    granted = {
        metadata.RESOURCES: _resources(hard),
        metadata.TOLERATIONS: permissions.tolerations,
        metadata.STORAGE_CLASSES: permissions.usable_classes,
        metadata.INGRESS: {EVERY} if for_all else {f".{namespace}.{domain}"} if domain else set(),  # how hosts end
        metadata.INGRESS_CLASS: {settings.PORTAL_INGRESS_CLASS} - {""} if domain and not for_all else set(),
    }
    return {key: ",".join(sorted(names)) for key, names in granted.items() if names}


def without_gpus(hard: Mapping[str, str], until: datetime | None) -> dict[str, str]:
    """The GPUs stay granted meanwhile, so that a pod is refused for the true reason and may tolerate their taint."""
    if not until or not (gpus := sorted(filter(quota.is_gpu, _resources(hard)))):
        return {}
    moment = f"{until.astimezone(timezone.get_default_timezone()):%Y-%m-%d %H:%M %Z}"
    return {metadata.NO_HOURS_FOR: ",".join(gpus), metadata.NO_HOURS_UNTIL: moment}


def add_resources(namespace: Object, hard: Mapping[str, str]) -> None:
    """For an add-on that raises a planned namespace's quota. Its node ports and load balancers are for it alone."""
    present, added = namespace["metadata"]["annotations"], _resources(hard).difference(SERVICE_TYPES)
    if names := added.union(filter(None, present.get(metadata.RESOURCES, "").split(","))):
        present[metadata.RESOURCES] = ",".join(sorted(names))


def _resources(hard: Mapping[str, str]) -> set[str]:
    """Those that a quota would leave unlimited, or refuse in unhelpful words, if it did not grant them."""
    names = {quota.resource_name(key) for key, amount in hard.items() if quantity.parse(amount)}
    return {name for name in names if quota.is_extended(name) or name in SERVICE_TYPES}
