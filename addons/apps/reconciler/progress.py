"""How far a start has come, from its Deployment and pod. Pure."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils.translation import gettext as _

from addons.apps import manifests
from addons.apps.models import AppInstance, StartStep
from core.kube.kinds import Object, annotations_of, is_terminating
from core.text import time_or_none
from tenants.workloads import refusals, states

SETTLING = timedelta(seconds=20)  # a new volume, or a quota that an old pod still fills, is no trouble before then
SLOW = timedelta(minutes=2)


def current_pod(deployment: Object, pods: Sequence[Object]) -> Object | None:
    """That of the last start. An evicted one stays listed beside its replacement."""
    start = annotations_of(deployment["spec"]["template"]).get(manifests.STARTED_AT)
    own = [pod for pod in pods if annotations_of(pod).get(manifests.STARTED_AT) == start and not is_terminating(pod)]
    return max(own, key=lambda pod: (step_of(pod), pod["metadata"]["creationTimestamp"]), default=None)


def step_of(pod: Object | None) -> StartStep:
    status = (pod or {}).get("status", {})
    if not pod or not pod["spec"].get("nodeName") or status.get("phase") in ("Failed", "Succeeded"):
        return StartStep.PLACING
    if any(one["type"] == "Ready" and one["status"] == "True" for one in status.get("conditions", ())):
        return StartStep.READY
    has_run = any(
        "waiting" not in one["state"] or one.get("restartCount") for one in status.get("containerStatuses", ())
    )
    return StartStep.LAUNCHING if has_run else StartStep.FETCHING


def obstacle(
    instance: AppInstance, deployment: Object, pod: Object | None, events: Sequence[Object], now: datetime
) -> str:
    """Why it does not get further, as a sentence. Empty while all is as it should be."""
    step = step_of(pod)
    if step == StartStep.READY or (step == StartStep.PLACING and now < instance.started_at + SETTLING):
        return ""
    if not pod:
        conditions = deployment.get("status", {}).get("conditions", ())
        return next((refusals.explain(one["message"]) for one in conditions if one["type"] == "ReplicaFailure"), "")
    containers = pod.get("status", {}).get("containerStatuses") or [{"state": {}}]
    since = time_or_none(containers[0]["state"].get("running", {}).get("startedAt"))
    if since and not containers[0].get("restartCount"):  # until it listens, its probe fails as a matter of course
        silent = _("It runs, but does not answer on port %s. If it stays so, tell your teacher.") % instance.port
        return silent if now > since + SLOW else ""
    state = states.of_pod(pod, events, now)
    if state.cause == "room":  # the usual advice is to ask for less, which a student cannot do here
        return _("No computer of the lab has room for it just now. It starts as soon as one has.")
    return state.reason or "" if state.stuck else ""
