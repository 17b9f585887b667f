from datetime import timedelta

import pytest
from django.utils import timezone

from addons.apps import manifests
from addons.apps.models import AppInstance, StartStep
from addons.apps.reconciler import progress
from core.kube import kinds
from core.text import timestamp

NOW = timezone.now()
DEPLOYMENT = {"spec": {"template": {"metadata": {"annotations": {manifests.STARTED_AT: "now"}}}}}
PULLING = {"waiting": {"reason": "ContainerCreating"}}
NO_IMAGE = {"waiting": {"reason": "ImagePullBackOff", "message": "Back-off pulling image"}}
NO_ROOM = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "1 Insufficient cpu."}


def running(minutes):
    return {"running": {"startedAt": timestamp(NOW - timedelta(minutes=minutes))}}


def pod_of(state=None, conditions=(), start="now"):
    spec = {"containers": [{"name": "app", "image": "example.org/lab:1"}], **({"nodeName": "one"} if state else {})}
    status = {"phase": "Pending", "conditions": list(conditions)}
    if state:
        status["containerStatuses"] = [{"name": "app", "image": "example.org/lab:1", "state": state, "restartCount": 0}]
    pod = kinds.POD.new("lab", annotations={manifests.STARTED_AT: start}, spec=spec, status=status)
    pod["metadata"] |= {"creationTimestamp": timestamp(NOW - timedelta(minutes=5)), "uid": "1"}
    return pod


@pytest.mark.parametrize(
    ("pod", "seconds", "step", "said"),
    [
        (None, 60, StartStep.PLACING, ""),
        (pod_of(conditions=[NO_ROOM]), 5, StartStep.PLACING, ""),
        (pod_of(conditions=[NO_ROOM]), 60, StartStep.PLACING, "has room"),
        (pod_of(PULLING), 60, StartStep.FETCHING, ""),
        (pod_of(NO_IMAGE), 5, StartStep.FETCHING, "example.org/lab:1"),
        (pod_of(running(1)), 60, StartStep.LAUNCHING, ""),
        (pod_of(running(3)), 200, StartStep.LAUNCHING, "does not answer on port 8888"),
        (pod_of(running(3), [{"type": "Ready", "status": "True"}]), 200, StartStep.READY, ""),
    ],
)
def test_a_start_shows_its_step_and_only_real_trouble(pod, seconds, step, said):
    instance = AppInstance(port=8888, started_at=NOW - timedelta(seconds=seconds))
    reason = progress.obstacle(instance, DEPLOYMENT, pod, [], NOW)
    assert (progress.step_of(pod), bool(reason)) == (step, bool(said))
    assert said in reason


def test_the_ready_pod_of_an_earlier_start_does_not_count():
    old, new = pod_of(running(3), [{"type": "Ready", "status": "True"}], start="before"), pod_of()
    assert progress.current_pod(DEPLOYMENT, [old]) is None
    assert progress.current_pod(DEPLOYMENT, [old, new]) is new
