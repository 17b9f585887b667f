"""What an operator installs for pools: the two CRDs, and who may do what with them."""

from addons.pools.kinds import BUILD, GROUP, OPERATOR, ROLE, SERVER
from core.kube import kinds
from core.kube.crd import column, definition, record, typed
from core.kube.kinds import Kind, Object
from core.kube.manifests import rule

HEALTH = ["Healthy", "Unhealthy"]
_SHARED = ("buildID", "portsToExpose", "template", "titleID")


def _shared_spec() -> Object:
    entry = record("", {"key": typed("string"), "value": typed("string")}, ("key", "value"))
    return {
        "buildID": typed("string", "Names the pool in `allocate`. It cannot be changed.", format="uuid"),
        "buildMetadata": typed("array", "Reaches each server as a file.", items=entry),
        "portsToExpose": typed("array", "Container ports for the holder.", items=typed("integer", format="int32")),
        "template": typed("object", "A pod template.", **{"x-kubernetes-preserve-unknown-fields": True}),
        "titleID": typed("string", "The name that people see.", format="string", minLength=1),
    }


def _namespaced(kind: Kind, short: str, about: str, spec: Object, status: Object, columns: dict[str, str]) -> Object:
    crd = definition(kind, about, spec, record("What the portal last saw.", status), [])
    crd["spec"]["scope"] = "Namespaced"
    crd["spec"]["names"]["shortNames"] = [short]
    crd["spec"]["versions"][0]["additionalPrinterColumns"] = [
        column(name, f".status.{field}") for name, field in columns.items()
    ]
    return crd


def build() -> Object:
    spec = _shared_spec() | {
        "standingBy": typed("integer", "How many unclaimed servers to keep.", minimum=0),
        "max": typed("integer", "The most servers, claimed or not.", minimum=0),
        "crashesToMarkUnhealthy": typed("integer", "After so many crashes no server is started.", minimum=0),
    }
    counts = ("currentPending", "currentInitializing", "currentStandingBy", "currentActive", "crashesCount")
    status = {name: typed("integer") for name in counts} | {
        "currentStandingByReadyDesired": typed("string"),
        "health": typed("string", enum=HEALTH),
    }
    columns = {
        "StandBy": "currentStandingByReadyDesired",
        "Active": "currentActive",
        "Crashes": "crashesCount",
        "Health": "health",
    }
    wanted = record("What the pool should be.", spec, (*_SHARED, "max", "standingBy"))
    crd = _namespaced(BUILD, "gsb", "A pool of lab servers.", wanted, status, columns)
    scale = {"specReplicasPath": ".spec.standingBy", "statusReplicasPath": ".status.currentStandingBy"}
    crd["spec"]["versions"][0]["subresources"]["scale"] = scale
    return crd


def server() -> Object:
    states = ["Initializing", "Active", "StandingBy", "Crashed", "GameCompleted"]
    status = {
        **{f"Reached{state}On": typed("string", format="date-time") for state in states[:3]},
        **{name: typed("string") for name in ("nodeName", "ports", "publicIP", "sessionCookie", "sessionID")},
        "health": typed("string", enum=HEALTH),
        "initialPlayers": typed("array", items=typed("string")),
        "nodeAge": typed("integer", "In days."),
        "state": typed("string", enum=states),
    }
    columns = {"Health": "health", "State": "state", "PublicIP": "publicIP", "Ports": "ports", "SessionID": "sessionID"}
    wanted = record("The pool's spec when this server was made.", _shared_spec(), _SHARED)
    return _namespaced(SERVER, "gs", "One lab server. The portal makes these.", wanted, status, columns)


def installed() -> list[Object]:
    inside = [
        rule("", "pods services", "get list create patch delete"),
        rule("", "events", "get create"),
    ]
    return [build(), server(), kinds.CLUSTER_ROLE.new(ROLE, rules=inside)]


def rights() -> dict[str, list[Object]]:
    """None of these starts a pod. That takes `ROLE`, which is bound in single namespaces."""
    return {
        "": [
            rule(GROUP, "gameserverbuilds gameservers", "get list watch create patch delete"),
            rule(GROUP, "gameserverbuilds/status gameservers/status", "patch"),
            rule("apiextensions.k8s.io", "customresourcedefinitions", "get", [BUILD.definition]),
            rule("", "pods", "list watch"),
            rule("", "nodes", "get"),
            rule("apps", "deployments", "list", [OPERATOR]),
        ]
    }


def manager_rules() -> list[Object]:
    """No status, and no GameServer of their own making: both say who holds what."""
    return [
        rule(GROUP, "gameserverbuilds", "get list watch create update patch delete"),
        rule(GROUP, "gameserverbuilds/scale", "get update patch"),
        rule(GROUP, "gameservers", "get list watch delete"),
    ]
