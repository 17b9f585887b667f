"""What a namespace has been handed, as an annotation on it. Pure.

It is on the namespace and not in the database, so a killed worker, a restored backup and an empty database all know
that the starter is there. Members cannot edit their namespace, so they cannot forge it.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field

from core.kube.kinds import Object, annotations_of, labels_of

ANNOTATION = "starter.tenant-portal/applied"  # outside `is_ours`, since it is not in a namespace's plan
_SET_BY_KUBERNETES = ("nodeName", "volumeName", "storageClassName")
_RESTARTED = "kubectl.kubernetes.io/restartedAt"


@dataclass(frozen=True)
class HandedObject:
    path: str  # in the API
    given: str  # a digest of what the starter said
    stored: str  # and of what the cluster made of it


@dataclass
class StarterReceipt:
    starter: str = ""  # a digest of its text
    at: str = ""  # in ISO format, to the microsecond
    asked_at: str = ""  # the last reset or push that was carried out
    error: str = ""
    objects: dict[str, HandedObject] = field(default_factory=dict)  # by kind and name

    @classmethod
    def of(cls, namespace: Object) -> "StarterReceipt | None":
        if not (text := annotations_of(namespace).get(ANNOTATION)):
            return None
        try:
            parts = json.loads(text)
            return cls(**parts | {"objects": {key: HandedObject(**one) for key, one in parts["objects"].items()}})
        except (ValueError, TypeError, KeyError, AttributeError):
            return cls()  # garbled: there has been a hand-out, and all that is there counts as the team's

    def patch(self) -> Object:
        return {"metadata": {"annotations": {ANNOTATION: json.dumps(asdict(self), separators=(",", ":"))}}}


def digest(value: object) -> str:
    plain = json.loads(json.dumps(value))  # YAML's keys need not be text
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


def stored_digest(live: Object) -> str:
    """It changes when a person changes the object, and not when Kubernetes does or someone restarts it."""
    content = json.loads(json.dumps({key: live[key] for key in live.keys() - {"metadata", "status"}}))
    if isinstance(spec := content.get("spec"), dict):
        for key in _SET_BY_KUBERNETES:
            spec.pop(key, None)
        if isinstance(template := spec.get("template"), dict) and isinstance(template.get("metadata"), dict):
            template["metadata"].setdefault("annotations", {}).pop(_RESTARTED, None)
    return digest([content, {} if live["kind"] == "Pod" else labels_of(live)])  # a pod gets its node's zone as a label
