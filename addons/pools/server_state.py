"""What a pod and a Service say about their server. Pure."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils.translation import gettext_noop

from addons.pools import pod_template
from addons.pools.scaling import ACTIVE, COMPLETED, CRASHED, INITIALIZING, PENDING, STANDING_BY
from core.kube.kinds import Object
from core.text import printable, time_or_none

START_PATIENCE = timedelta(minutes=10)  # for a running pod to become ready
RELAPSE_PATIENCE = timedelta(minutes=1)  # for a server that stood by to become ready again
UNNOTICED = timedelta(seconds=30)  # no scheduler takes this long to give its opinion
_ORDER = (PENDING, INITIALIZING, STANDING_BY, ACTIVE)


@dataclass(frozen=True)
class ServerState:
    state: str
    ready: bool = False
    healthy: bool = True
    note: str = ""  # why it is not ready, or why it ended
    deadline: datetime | None = None  # when it turns unhealthy or stuck if nothing changes


def _condition(pod: Object, name: str) -> Object:
    return next((item for item in pod.get("status", {}).get("conditions") or () if item["type"] == name), {})


def is_ready(pod: Object) -> bool:
    return _condition(pod, "Ready").get("status") == "True" and "deletionTimestamp" not in pod["metadata"]


def ending(pod: Object) -> ServerState | None:
    status = pod.get("status", {})
    ends = [
        (item["name"], item["state"]["terminated"])
        for item in status.get("containerStatuses") or ()
        if "terminated" in item.get("state", {})
    ]
    for name, end in ends:
        if end["exitCode"]:
            cause = gettext_noop("Container `%(name)s` exited with code %(code)s.")
            if end.get("reason") == "OOMKilled":
                cause = gettext_noop("Container `%(name)s` ran out of memory.")
            cause %= {"name": name, "code": end["exitCode"]}
            return ServerState(CRASHED, note=printable(f"{cause} {end.get('message', '')}", 500))
    if status.get("phase") == "Failed":
        return ServerState(CRASHED, note=printable(status.get("message") or gettext_noop("The pod failed."), 500))
    return (
        ServerState(COMPLETED, note=gettext_noop("Its program ended."))
        if ends or status.get("phase") == "Succeeded"
        else None
    )


def _obstacle(pod: Object, now: datetime) -> str:
    status = pod.get("status", {})
    for item in [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]:
        waiting = item.get("state", {}).get("waiting", {})
        if waiting.get("message"):
            return printable(f"{waiting.get('reason', 'Waiting')}: {waiting['message']}", 500)
    scheduled = _condition(pod, "PodScheduled")
    if scheduled.get("status") == "False":
        return printable(scheduled.get("message"), 500)
    due = _node_due(pod, now)
    return gettext_noop("No node has taken it. Does the cluster have one?") if due and now >= due else ""


def _node_due(pod: Object, now: datetime) -> datetime | None:
    """For a pod that is on no node yet, when it should be."""
    if pod.get("status", {}).get("phase") != "Pending" or pod["spec"].get("nodeName"):
        return None
    return (time_or_none(pod["metadata"].get("creationTimestamp")) or now) + UNNOTICED


def read(status: Object, pod: Object, *, reachable: bool, now: datetime) -> ServerState:
    """`status` is the GameServer's so far. Its state never goes back, and a claimed one is never given up on."""
    before, healthy = status.get("state", PENDING), status.get("health") != "Unhealthy"
    end = ending(pod)
    if before not in _ORDER:
        return ServerState(before, healthy=healthy, note=end.note if end else "")
    if end:
        return end
    ready, running = is_ready(pod) and reachable, pod.get("status", {}).get("phase") == "Running"
    state = max(before, STANDING_BY if ready else INITIALIZING if running else PENDING, key=_ORDER.index)
    if is_ready(pod) or state in (PENDING, ACTIVE):
        note = gettext_noop("Waiting for its address.") if is_ready(pod) and not ready else _obstacle(pod, now)
        return ServerState(state, ready, healthy, note, None if note else _node_due(pod, now))
    if state == INITIALIZING:
        deadline = (time_or_none(status.get("ReachedInitializingOn")) or now) + START_PATIENCE
    else:
        deadline = (time_or_none(_condition(pod, "Ready").get("lastTransitionTime")) or now) + RELAPSE_PATIENCE
    if now >= deadline:
        return ServerState(
            state, healthy=False, note=gettext_noop("It ran, but did not pass its readiness check in time.")
        )
    return ServerState(state, healthy=healthy, note=_obstacle(pod, now), deadline=deadline)


def outer_ports(service: Object | None) -> dict[str, int]:
    """The number to connect to, by the port's name."""
    spec = service["spec"] if service else {}
    return {port["name"]: port["nodePort" if spec["type"] == "NodePort" else "port"] for port in spec.get("ports", ())}


def port_pairs(server: Object, service: Object | None) -> str:
    """As Thundernetes writes them: `container:outer`, with 0 for a port that is not exposed."""
    outer = outer_ports(service)
    declared = pod_template.declared_ports(server["spec"]["template"])
    return ",".join(f"{port.number}:{outer.get(port.name, 0)}" for port in declared)


def node_address(node: Object) -> str:
    addresses = {item["type"]: item["address"] for item in reversed(node.get("status", {}).get("addresses") or [])}
    return addresses.get("ExternalIP") or addresses.get("InternalIP", "")


def address(service: Object | None, node_ip: str) -> str:
    kind = service["spec"]["type"] if service else "NodePort"
    if service and kind == "LoadBalancer":
        points = service.get("status", {}).get("loadBalancer", {}).get("ingress") or [{}]
        return points[0].get("ip") or points[0].get("hostname", "")
    return service["spec"]["clusterIP"] if service and kind == "ClusterIP" else node_ip
