"""What a pod holds, as a ResourceQuota and the scheduler count it, and which pods must go for a quota to fit. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction

from core import quantity, quota
from core.kube.kinds import Object, is_terminating, name_of

STOP_SECONDS = 30  # a pod may ask for days to shut down, and would run for all of them
_STANDARD = ("cpu", "memory", "ephemeral-storage")


def amount(pod: Object, resource: str, part: str = "requests") -> Fraction:
    """`part` is `requests` or `limits`. Sidecars run throughout, and other init containers one at a time."""
    spec, status = pod["spec"], pod.get("status", {})
    statuses = (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
    running = {one["name"]: one for one in statuses if "resources" in one}
    cannot_resize = any(one.get("reason") == "Infeasible" for one in status.get("conditions", ()))

    def named(holder: Object) -> Fraction:
        return quantity.parse(holder.get("resources", {}).get(part, {}).get(resource, 0))

    def held(container: Object) -> Fraction:
        """While it is being resized, the larger of its two sizes."""
        if not (present := running.get(container.get("name"))):
            return named(container)
        return named(present) if cannot_resize else max(named(present), named(container))

    sidecars = starting = Fraction(0)
    for container in spec.get("initContainers", ()):
        if container.get("restartPolicy") == "Always":
            sidecars += held(container)
        else:
            starting = max(starting, sidecars + named(container))
    total = named(spec) or max(starting, sum(map(held, spec["containers"]), sidecars))
    has_overhead = total or part == "requests"  # no limit stays no limit
    return total + quantity.parse(spec.get("overhead", {}).get(resource, 0)) if has_overhead else total


def extended(pod: Object) -> dict[str, Fraction]:
    """The GPUs and the like that it requests."""
    containers = (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"])
    names = {name for one in containers for name in one.get("resources", {}).get("requests", ())}
    return {name: size for name in sorted(names) if quota.is_extended(name) and (size := amount(pod, name))}


def is_compute(key: str) -> bool:
    """Whether this key of a ResourceQuota sums what pods ask for. The others count objects or volumes."""
    plain = key.removeprefix("requests.")
    is_other = quota.is_extended(plain) and (plain != key or key.startswith("hugepages-"))
    return is_other or plain.removeprefix("limits.") in _STANDARD


def usage(pod: Object, key: str) -> Fraction:
    """What the pod adds to a key that `is_compute`."""
    if key.startswith("limits."):
        return amount(pod, key.removeprefix("limits."), "limits")
    return amount(pod, key.removeprefix("requests."))


def total(pods: Iterable[Object], key: str) -> Fraction:
    return sum((usage(pod, key) for pod in pods), Fraction(0))


def is_staying(pod: Object) -> bool:
    """Neither finished nor about to be gone. The quota counts the latter for a moment more, but it needs no room."""
    is_leaving = is_terminating(pod) and pod["metadata"].get("deletionGracePeriodSeconds", 0) <= STOP_SECONDS
    return not is_leaving and pod.get("status", {}).get("phase") not in ("Succeeded", "Failed")


def has_controller(pod: Object) -> bool:
    return any(owner.get("controller") for owner in pod["metadata"].get("ownerReferences", ()))


def surplus(pods: Iterable[Object], limits: Mapping[str, Fraction]) -> list[Object]:
    """The pods that must go for the rest to fit, newest first. Each stays if it fits beside the older ones that stay.

    So none goes needlessly, and choosing again when some of them have gone names just the others.
    """
    kept: dict[str, Fraction] = defaultdict(Fraction)
    going = []
    for pod in sorted(filter(is_staying, pods), key=_seniority):
        needs = {key: usage(pod, key) for key in limits}
        if any(kept[key] + need > limits[key] for key, need in needs.items()):
            going.append(pod)
        else:
            for key, need in needs.items():
                kept[key] += need
    return going[::-1]


def _seniority(pod: Object) -> tuple[bool, str, int, str]:
    """One that its owner has deleted comes last. Times are in seconds; within one, `db-9` is older than `db-10`."""
    return is_terminating(pod), pod["metadata"]["creationTimestamp"], len(name_of(pod)), name_of(pod)
