"""Answering an AdmissionReview. The rules are in `rules`."""

import base64
import json
import logging
from collections.abc import Callable

from core.errors import Forbidden, NotFound, Refused
from core.kube.kinds import Object, annotations_of, labels_of
from portal.webhook import rules

logger = logging.getLogger(__name__)


def _label(request: Object) -> Object:
    return _patch(request["object"], {})


def _mutate(request: Object) -> Object:
    return _patch(request["object"], rules.default_annotations(request["userInfo"]["username"]))


def _validate(request: Object) -> Object:
    username = request["userInfo"]["username"]
    rules.check(username, request.get("oldObject"), request.get("object"), request.get("subResource", ""))
    return {}


def _patch(cr: Object, annotations: dict[str, str]) -> Object:
    parts = (("labels", labels_of(cr), rules.default_labels(cr)), ("annotations", annotations_of(cr), annotations))
    patch = [{"op": "add", "path": f"/metadata/{part}", "value": old | new} for part, old, new in parts if new]
    return {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()} if patch else {}


STEPS: dict[str, Callable[[Object], Object]] = {"label": _label, "mutate": _mutate, "validate": _validate}


def answer(step: str, request: Object) -> Object:
    """Anything but a refusal is raised, and the API server then refuses the write itself."""
    try:
        response, outcome = {"allowed": True, **STEPS[step](request)}, "allowed"
    except (Refused, Forbidden, NotFound) as refusal:
        field = f"{refusal.field}: " if isinstance(refusal, Refused) and refusal.field else ""
        status = {"code": 400 if isinstance(refusal, Refused) else 403, "message": f"{field}{refusal}"}
        response, outcome = {"allowed": False, "status": status}, f"refused. {status['message']}"
    if step == "validate" or not response["allowed"]:
        # The audit trail will name only `kubectl`, so this line is what says who it was.
        who = request["userInfo"]["username"]
        logger.info("%s of Tenant %s by %s: %s", request.get("operation"), request.get("name"), who, outcome)
    response["uid"] = request["uid"]
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
