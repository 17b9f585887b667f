"""How the CrownLabs operator names and labels what it makes. Pure."""

from django.conf import settings

from core.kube import kinds, metadata
from core.kube.kinds import RBAC_GROUP, Kind, Object, labels_of, namespace_of
from core.kube.metadata import Owner

FINALIZER = metadata.CROWNLABS + "tenant-operator"
DRIVE_SECRET = "mydrive-info"
OWN_TENANT = "crownlabs-manage-tenant-"  # followed by the tenant's name

# The latest version mounts a drive through a second claim, which its own provisioner binds.
MIRROR_PROVISIONER = "pmp.crownlabs.polito.it"
MIRROR_GATE = "CrossNamespaceVolumeDataSource"  # of the API server
MIRROR_SIZE = "1"  # byte; a quota counts it

# The ClusterRoles of its chart.
MANAGE_INSTANCES = "crownlabs-manage-instances"
MANAGE_TENANTS = "crownlabs-manage-tenants"
VIEW_TEMPLATES = "crownlabs-view-templates"
MANAGE_TEMPLATES = "crownlabs-manage-templates"
MANAGE_VOLUMES = "crownlabs-manage-sharedvolumes"  # only in its latest version
SANDBOX = "crownlabs-sandbox"
ROLES = (MANAGE_INSTANCES, MANAGE_TENANTS, VIEW_TEMPLATES, MANAGE_TEMPLATES, MANAGE_VOLUMES, SANDBOX)

_PREFIXES = {"tenant": ("tenant", "sandbox"), "workspace": ("workspace",)}


def group(role: str) -> Object:
    """The subject that stands for all who hold a Keycloak role."""
    return {"apiGroup": RBAC_GROUP, "kind": "Group", "name": f"kubernetes:{role}"}


def dashed(name: str) -> str:
    return name.replace(".", "-")


def has_mirrors() -> bool:
    return bool(settings.PORTAL_CROWNLABS and settings.PORTAL_DRIVE_CLASS and settings.PORTAL_DRIVE_MIRROR_CLASS)


def mirror_name(tenant: str) -> str:
    """The claim that its instances ask for. No name can start with a dash, where the cut leaves one."""
    return f"{dashed(tenant)}-drive"[-55:].lstrip("-") + "-mirror"


def namespace_names(owner: Owner) -> list[str]:
    return [f"{prefix}-{dashed(owner.name)}" for prefix in _PREFIXES[owner.kind]]


def known_objects(owner: Owner) -> list[tuple[Kind, str, str]]:
    """Kind, name and namespace of what holds data, and of what else we name differently. `a.b` and `a-b` share all."""
    found = [(kinds.NAMESPACE, name, "") for name in namespace_names(owner)]
    if owner.kind == "tenant":
        if settings.PORTAL_DRIVE_CLASS:
            found.append((kinds.CLAIM, f"{dashed(owner.name)}-drive", settings.PORTAL_DRIVE_NAMESPACE))
        found.append((kinds.CLUSTER_ROLE, OWN_TENANT + dashed(owner.name), ""))
    return found


def reference(item: Object) -> Object | None:
    """The ownerReference that the operator put on an object. It, and never a name, says whose the object is."""
    kind = labels_of(item).get(metadata.CROWNLABS_MANAGED_BY)
    if kind in _PREFIXES:
        for entry in item["metadata"].get("ownerReferences") or []:
            is_theirs = entry["apiVersion"].startswith(metadata.CROWNLABS) and entry["kind"].lower() == kind
            if is_theirs and entry.get("controller"):
                return entry
    return None


def made_for(item: Object) -> Owner | None:
    """For whom the operator made an object that we have not taken over yet."""
    entry = reference(item)
    if not entry:
        return None
    owner = Owner(entry["kind"].lower(), entry["name"])
    # In a namespace of their own, a tenant can give an object any label and reference.
    places = ("", settings.PORTAL_DRIVE_NAMESPACE, *namespace_names(owner))
    return owner if namespace_of(item) in places else None


def has_finalizer(cr: Object) -> bool:
    return FINALIZER in (cr["metadata"].get("finalizers") or [])
