"""How each kind of object is doing, in a word and, where something is wrong, a sentence. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.kube.kinds import Object, is_terminating, labels_of, name_of
from tenants.workloads import pod_troubles, refusals
from tenants.workloads.text import one_line

# Each state as the API names it, with its label and its tone.
STATES = {
    "starting": (gettext_lazy("Starting"), "info"),
    "running": (gettext_lazy("Running"), "success"),
    "stuck": (gettext_lazy("Stuck"), "danger"),
    "stopping": (gettext_lazy("Stopping"), "info"),
    "stopped": (gettext_lazy("Stopped"), "secondary"),
    "finished": (gettext_lazy("Finished"), "secondary"),
    "failed": (gettext_lazy("Failed"), "danger"),
    "scheduled": (gettext_lazy("Scheduled"), "success"),
    "ready": (gettext_lazy("Ready"), "success"),
    "waiting": (gettext_lazy("Waiting"), "secondary"),
    "deleting": (gettext_lazy("Being deleted"), "info"),
}


@dataclass(frozen=True)
class WorkloadState:
    state: str
    reason: str | None = None
    cause: str = ""  # as `Trouble` has it, or `refused`
    container: str = ""  # the one at fault

    @property
    def label(self) -> str:
        return str(STATES[self.state][0])

    @property
    def tone(self) -> str:
        return STATES[self.state][1]

    @property
    def stuck(self) -> bool:
        return self.state == "stuck"

    @property
    def busy(self) -> bool:
        return self.tone == "info" and not self.reason


def is_true(item: Object, condition: str) -> Object | None:
    conditions = item.get("status", {}).get("conditions") or ()
    return next((one for one in conditions if one["type"] == condition and one["status"] == "True"), None)


def in_order(events: Sequence[Object]) -> list[Object]:
    """The oldest first. Times are in seconds; within one, etcd's versions count up."""

    def last_seen(event: Object) -> tuple[str, int, str]:
        at = (event.get("series") or {}).get("lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime")
        version = event["metadata"].get("resourceVersion", "")
        return (at or "")[:19], len(version), version

    return sorted(events, key=last_seen)


def of_pod(pod: Object, events: Sequence[Object] = (), now: datetime | None = None) -> WorkloadState:
    """`events` may be those of its whole namespace."""
    phase = pod.get("status", {}).get("phase")
    if is_terminating(pod):
        return WorkloadState("stopping")
    if phase == "Succeeded":
        return WorkloadState("finished")
    if trouble := pod_troubles.find(pod, _about(pod, events), now or timezone.now()):
        state = "failed" if phase == "Failed" else "stuck"
        return WorkloadState(state, trouble.sentence, trouble.cause, trouble.container)
    if phase == "Failed":
        return WorkloadState("failed", _("It was lost with its machine; delete it and start it again."), "other")
    return WorkloadState("running" if is_true(pod, "Ready") else "starting")


def _about(item: Object, events: Sequence[Object]) -> list[Object]:
    return in_order([one for one in events if one["involvedObject"].get("uid") == item["metadata"].get("uid")])


def _refused(said: str) -> WorkloadState:
    return WorkloadState("stuck", _("Its pod is refused. %s") % refusals.explain(said), "refused")


def _failed_create(item: Object, events: Sequence[Object]) -> WorkloadState | None:
    latest = _about(item, events)[-1:]
    return _refused(latest[0].get("message", "")) if latest and latest[0].get("reason") == "FailedCreate" else None


def of_deployment(item: Object, pods: Sequence[WorkloadState], events: Sequence[Object] = ()) -> WorkloadState:
    """Or of a StatefulSet."""
    wanted, status = item["spec"].get("replicas", 1), item.get("status", {})
    if is_terminating(item):
        return WorkloadState("deleting")
    if not wanted:
        return WorkloadState("stopping" if any(pod.state not in ("finished", "failed") for pod in pods) else "stopped")
    if stuck := next((pod for pod in pods if pod.stuck), None):
        return stuck
    is_seen = status.get("observedGeneration") == item["metadata"].get("generation")
    if is_seen and min(status.get("readyReplicas", 0), status.get("updatedReplicas", 0)) >= wanted:
        return WorkloadState("running")
    if any(pod.state == "stopping" for pod in pods):  # the quota that it holds is about to be free
        return WorkloadState("starting")
    if failure := is_true(item, "ReplicaFailure"):
        return _refused(failure.get("message", ""))
    return _failed_create(item, events) or WorkloadState("starting")


def of_job(item: Object, pods: Sequence[WorkloadState], events: Sequence[Object] = ()) -> WorkloadState:
    """Its `pods` are in the order in which they were made."""
    if is_terminating(item):
        return WorkloadState("deleting")
    if is_true(item, "Complete"):
        return WorkloadState("finished")
    if failure := is_true(item, "Failed"):
        if failure.get("reason") == "DeadlineExceeded":
            return WorkloadState("failed", _("It ran out of time; raise `activeDeadlineSeconds`."), "other")
        given_up = WorkloadState("failed", _("Its pod failed too often; delete the Job and apply it again."), "crash")
        return next((pod for pod in reversed(pods) if pod.state == "failed"), given_up)
    if item["spec"].get("suspend"):
        return WorkloadState("stopped")
    for state in ("stuck", "running", "starting"):
        if found := next((pod for pod in pods if pod.state == state), None):
            return found
    return _failed_create(item, events) or WorkloadState("starting")


def of_cron_job(item: Object) -> WorkloadState:
    return WorkloadState("stopped" if item["spec"].get("suspend") else "scheduled")


def of_service(item: Object, pods: Sequence[Object], templates: Sequence[Object]) -> WorkloadState:
    """`templates` are those from which the namespace's workloads make their pods."""
    selector = item["spec"].get("selector") or {}
    chosen = [one for one in (*pods, *templates) if "metadata" in one and selector.items() <= labels_of(one).items()]
    if not selector or any(is_true(one, "Ready") and not is_terminating(one) for one in chosen):
        return WorkloadState("ready")
    if chosen:
        return WorkloadState("waiting")
    labels = one_line(", ".join(f"{key}={value}" for key, value in selector.items()))
    return WorkloadState("waiting", _("No pod has the labels `%s`; check its `selector`.") % labels)


def users_of(claim: Object, pods: Sequence[Object]) -> list[Object]:
    def mounts(pod: Object) -> bool:
        sources = (one.get("persistentVolumeClaim", {}) for one in pod["spec"].get("volumes", ()))
        return any(source.get("claimName") == name_of(claim) for source in sources)

    return list(filter(mounts, pods))


def of_claim(item: Object, pods: Sequence[Object], events: Sequence[Object] = ()) -> WorkloadState:
    phase, users = item.get("status", {}).get("phase"), users_of(item, pods)
    if is_terminating(item):
        if holder := next((pod for pod in users if not is_terminating(pod)), None):
            return WorkloadState("deleting", _("It goes once the pod `%s` is stopped or deleted.") % name_of(holder))
        return WorkloadState("deleting")
    if phase == "Bound":
        return WorkloadState("ready")
    if phase == "Lost":
        return WorkloadState("stuck", _("Its storage is gone; tell the lab’s administrators."), "volume")
    latest = next(reversed(_about(item, events)), {})
    said = latest.get("message", "")
    if latest.get("reason") == "FailedBinding" or ("storageclass" in said and "not found" in said):
        sentence = _("The cluster has no such storage; delete it, and make it again with another `storageClassName`.")
        return WorkloadState("stuck", sentence, "volume")
    if latest.get("type") == "Warning":
        sentence = _("Its storage cannot be made (%s); tell the lab’s administrators if this lasts.")
        return WorkloadState("stuck", sentence % one_line(said, 240), "volume")
    return WorkloadState("waiting", None if users else _("It gets its storage when a pod first uses it."))
