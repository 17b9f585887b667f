"""Where a Service's port leads. Pure, and shared by the web process and the proxy.

The address is always one that a kubelet gave a pod. Endpoints, external names and the Service's own address are never
read, so nothing that a user writes can point the gateway elsewhere.
"""

from dataclasses import dataclass
from enum import StrEnum
from ipaddress import ip_address, ip_network

from django.conf import settings

from core.kube.kinds import Object, is_terminating, name_of, uid_of


class Obstacle(StrEnum):
    GONE = "gone"  # there is no such Service or port
    NO_PODS = "no-pods"  # the Service is not one that selects pods
    STOPPED = "stopped"
    STARTING = "starting"
    UNKNOWN = "unknown"  # the cluster or the portal does not answer


@dataclass(frozen=True)
class Place:
    pod: str = ""  # its UID
    address: str = ""
    port: int = 0
    obstacle: str = ""


def obstacle_of(service: Object | None, port: int) -> Obstacle | None:
    if not service or not _port_of(service, port):
        return Obstacle.GONE
    is_selecting = service["spec"].get("type") != "ExternalName" and service["spec"].get("selector")
    return None if is_selecting else Obstacle.NO_PODS


def selector_of(service: Object) -> str:
    return ",".join(f"{key}={value}" for key, value in service["spec"]["selector"].items())


def choose(service: Object, port: int, pods: list[Object]) -> Place:
    """Of the pods that the Service selects, the oldest that is ready. So a person stays with one pod."""
    wanted = _port_of(service, port).get("targetPort") or port
    staying = [pod for pod in pods if not is_terminating(pod) and pod["status"].get("phase") in ("Pending", "Running")]
    own = [pod for pod in staying if not pod["spec"].get("hostNetwork") and _number_of(pod, wanted)]
    for pod in sorted(own, key=lambda pod: (pod["metadata"]["creationTimestamp"], name_of(pod))):
        if _is_serving(pod, service) and _has_own_address(pod):
            return Place(uid_of(pod), pod["status"]["podIP"], _number_of(pod, wanted))
    return Place(obstacle=Obstacle.STARTING if own else Obstacle.NO_PODS if staying else Obstacle.STOPPED)


def _port_of(service: Object, number: int) -> Object:
    return next((port for port in service["spec"].get("ports", ()) if port["port"] == number and _is_tcp(port)), {})


def _number_of(pod: Object, wanted: int | str) -> int:
    if isinstance(wanted, int):
        return wanted
    containers = (*pod["spec"]["containers"], *pod["spec"].get("initContainers", ()))
    ports = (port for container in containers for port in container.get("ports", ()))
    return next((port["containerPort"] for port in ports if port.get("name") == wanted and _is_tcp(port)), 0)


def _is_tcp(port: Object) -> bool:
    return port.get("protocol", "TCP") == "TCP"


def _is_serving(pod: Object, service: Object) -> bool:
    conditions = {condition["type"]: condition["status"] for condition in pod["status"].get("conditions", ())}
    is_ready = conditions.get("Ready") == "True" or service["spec"].get("publishNotReadyAddresses", False)
    return pod["status"]["phase"] == "Running" and is_ready


def _has_own_address(pod: Object) -> bool:
    address = pod["status"].get("podIP")
    if not address or address == pod["status"].get("hostIP"):
        return False
    return not any(ip_address(address) in ip_network(network) for network in settings.PORTAL_BLOCKED_NETWORKS)
