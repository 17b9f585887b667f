"""What is in a namespace, with each thing's state and each pod under what made it. Pure."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from core.kube import kinds, readers
from core.kube.kinds import Kind, Object, labels_of, name_of
from tenants.workloads import states
from tenants.workloads.states import WorkloadState
from tenants.workloads.text import one_line

CRON_JOB = Kind("CronJob", "batch/v1", "cronjobs")
SCALED = (kinds.DEPLOYMENT, kinds.STATEFUL_SET)
CONTROLLERS = (*SCALED, kinds.JOB, CRON_JOB)
KINDS = (kinds.POD, *CONTROLLERS, kinds.SERVICE, kinds.CLAIM)
BY_PLURAL = {kind.plural: kind for kind in KINDS}


@dataclass(frozen=True)
class Workload:
    """One object, of any of the `KINDS`."""

    kind: Kind
    item: Object
    state: WorkloadState
    pods: list["Workload"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return name_of(self.item)

    @property
    def uid(self) -> str:
        return kinds.uid_of(self.item)

    @property
    def own_reason(self) -> str | None:
        """Unless one of its pods says the same."""
        return None if any(pod.state.reason == self.state.reason for pod in self.pods) else self.state.reason

    @property
    def images(self) -> str:
        spec = _template(self.item).get("spec") or self.item["spec"]
        return one_line(", ".join(dict.fromkeys(one.get("image", "") for one in spec.get("containers", ()))), 200)

    @property
    def restarts(self) -> int:
        return sum(one.get("restartCount", 0) for one in self.item.get("status", {}).get("containerStatuses", ()))

    @property
    def has_running_container(self) -> bool:
        statuses = self.item.get("status", {}).get("containerStatuses", ())
        return self.state.state != "stopping" and any("running" in one.get("state", {}) for one in statuses)

    @property
    def actions(self) -> list[str]:
        """Those of `services.ACTIONS` that would do something."""
        if kinds.is_terminating(self.item) or self.kind in (kinds.SERVICE, kinds.CLAIM):
            return []
        if self.kind is kinds.POD:
            is_over = self.state.state in ("finished", "failed")
            return ["restart"] if controller_of(self.item) and not is_over else []
        if self.state.state in ("stopped", "stopping"):
            return ["start"]
        if self.state.state in ("finished", "failed"):
            return []
        return ["restart", "stop"] if self.kind in SCALED else ["stop"]


@dataclass(frozen=True)
class Inventory:
    programs: list[Workload]  # controllers, and the pods that have none of them
    services: list[Workload]
    volumes: list[Workload]

    def __iter__(self) -> Iterator[Workload]:
        for one in (*self.programs, *self.services, *self.volumes):
            yield from (one, *one.pods)

    @property
    def stuck_pods(self) -> list[Workload]:
        return [one for one in self if one.kind is kinds.POD and one.state.stuck]


def _template(item: Object) -> Object:
    spec = item["spec"].get("jobTemplate", item)["spec"]
    return spec.get("template", {})


def controller_of(pod: Object) -> tuple[str, str] | None:
    """Kind and name. A Deployment names its ReplicaSets after itself and their hash."""
    owner = next((one for one in pod["metadata"].get("ownerReferences") or () if one.get("controller")), None)
    if not owner:
        return None
    if owner["kind"] == kinds.REPLICA_SET.name and (digest := labels_of(pod).get("pod-template-hash")):
        return kinds.DEPLOYMENT.name, owner["name"].removesuffix(f"-{digest}")
    return owner["kind"], owner["name"]


def build(listed: Mapping[Kind, Sequence[Object]], events: Sequence[Object] = ()) -> Inventory:
    """A kind that is not `listed` counts as empty."""
    about = defaultdict(list)
    for event in events:
        about[event["involvedObject"].get("uid")].append(event)
    pods = [one for one in listed.get(kinds.POD, ()) if not readers.is_reader(one)]
    made_by: dict[tuple[str, str] | None, list[Workload]] = defaultdict(list)
    for pod in sorted(pods, key=lambda one: (one["metadata"]["creationTimestamp"], name_of(one))):
        made_by[controller_of(pod)].append(Workload(kinds.POD, pod, states.of_pod(pod, about[kinds.uid_of(pod)])))
    programs = []
    for kind in CONTROLLERS:
        for item in listed.get(kind, ()):
            own = made_by.pop((kind.name, name_of(item)), [])
            judge = states.of_deployment if kind in SCALED else states.of_job
            pod_states, its_events = [pod.state for pod in own], about[kinds.uid_of(item)]
            state = states.of_cron_job(item) if kind is CRON_JOB else judge(item, pod_states, its_events)
            programs.append(Workload(kind, item, state, own))
    templates = [_template(one.item) for one in programs]
    programs += [pod for group in made_by.values() for pod in group]
    return Inventory(
        sorted(programs, key=lambda one: (one.name, one.kind.name)),
        [
            Workload(kinds.SERVICE, one, states.of_service(one, pods, templates))
            for one in listed.get(kinds.SERVICE, ())
        ],
        [
            Workload(kinds.CLAIM, one, states.of_claim(one, pods, about[kinds.uid_of(one)]))
            for one in listed.get(kinds.CLAIM, ())
        ],
    )
