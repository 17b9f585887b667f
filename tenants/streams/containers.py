"""Finding the container that a terminal or a log is asked of."""

from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import NotFound
from core.kube import kinds
from core.kube.kinds import Object
from tenants.workloads import clients
from tenants.workloads.access import NamespaceAccess

DEFAULT = "kubectl.kubernetes.io/default-container"


@dataclass(frozen=True)
class FoundContainer:
    name: str
    names: list[str]  # of all in its pod
    status: Object
    token: str = field(repr=False)

    @property
    def is_running(self) -> bool:
        return "running" in self.status.get("state", {})

    @property
    def has_restarted(self) -> bool:
        return "terminated" in self.status.get("lastState", {})

    @property
    def has_started(self) -> bool:
        return self.is_running or self.has_restarted or "terminated" in self.status.get("state", {})


def find(actor: Actor, access: NamespaceAccess, pod_name: str, name: str) -> FoundContainer:
    """Without a name, the one that `kubectl` would take. It asks the cluster."""
    pod = clients.client_for(actor, access).get(kinds.POD, pod_name, access.namespace.name)
    if not pod:
        raise NotFound(_("The pod `%(pod)s` is gone. A restart gives a pod a new name.") % {"pod": pod_name})
    parts = ("containers", "initContainers", "ephemeralContainers")
    names = [container["name"] for part in parts for container in pod["spec"].get(part, ())]
    default = kinds.annotations_of(pod).get(DEFAULT, "")
    name = name or (default if default in names else names[0])
    if name not in names:
        raise NotFound(_("This pod has no container `%(container)s`.") % {"container": name})
    statuses = [one for part in parts for one in pod.get("status", {}).get(f"{part[:-1]}Statuses", ())]
    status: Object = next((one for one in statuses if one["name"] == name), {})
    return FoundContainer(name, names, status, clients.token_for(actor, access))
