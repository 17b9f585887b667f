"""Pods and Events in the form that a kubelet and the scheduler give them."""

from datetime import UTC, datetime, timedelta

from core.text import timestamp

NOW = datetime(2030, 1, 31, 9, tzinfo=UTC)
READY = {"type": "Ready", "status": "True"}


def ago(seconds):
    return timestamp(NOW - timedelta(seconds=seconds))


def pod(state=None, *, phase="Running", container=None, age=120, spec=None, conditions=(), **status):
    main = {"name": "main", "image": "ngnix:1", **(container or {})}
    return {
        "metadata": {"name": "web", "uid": "1", "creationTimestamp": ago(age)},
        "spec": {"nodeName": "node", "restartPolicy": "Always", "containers": [main], **(spec or {})},
        "status": {
            "phase": phase,
            "conditions": list(conditions),
            "containerStatuses": [{"name": "main", "state": state, **status}] if state else [],
        },
    }


def waiting(reason, message="", **more):
    return pod({"waiting": {"reason": reason, "message": message}}, **{"phase": "Pending", **more})


def end(code, reason="Error", **more):
    return {"terminated": {"exitCode": code, "reason": reason, "startedAt": ago(21), "finishedAt": ago(20), **more}}


def looping(last, **more):
    return waiting("CrashLoopBackOff", phase="Running", lastState=last, restartCount=3, **more)


def running(seconds, **more):
    return pod({"running": {"startedAt": ago(seconds)}}, **{"started": True, **more})


def unplaced(message, *, claim=None, age=120):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}] if claim else []
    spec = {"nodeName": "", "volumes": volumes}
    return pod(phase="Pending", spec=spec, age=age, conditions=[condition] if message else [])


def event(reason, message, seconds=5, type="Warning", uid="1"):
    about = {"uid": uid, "fieldPath": "spec.containers{main}"}
    return {"metadata": {}, "involvedObject": about, "reason": reason, "message": message, "type": type} | {
        "lastTimestamp": ago(seconds)
    }
