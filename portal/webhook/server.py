"""The webhook's WSGI application and its TLS server. None of the site's routes or middleware is in it."""

import base64
import hmac
import json
import logging
from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.db import close_old_connections
from gunicorn.app.base import BaseApplication

from core import logs
from core.errors import Forbidden, NotFound, Refused
from core.kube.kinds import Object, annotations_of, labels_of
from portal import gunicorn
from portal.webhook import rules

logger = logging.getLogger(__name__)

MAX_BYTES = 7 * 1024 * 1024  # two objects of the 3 MiB that the API server takes


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    status, body = _respond(environ)
    content = json.dumps(body or {"message": status.phrase}).encode()
    headers = [("Content-Type", "application/json"), ("Content-Length", str(len(content)))]
    start_response(f"{status.value} {status.phrase}", headers)
    return [content]


def _respond(environ: WSGIEnvironment) -> tuple[HTTPStatus, dict[str, Any] | None]:
    """A review names its own author, so an answer would tell any caller who is in which workspace."""
    step, _, secret = environ["PATH_INFO"].removeprefix("/").partition("/")
    if step == "healthz":
        return HTTPStatus.OK, None
    scheme, _, token = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    if not ((_is_secret(secret) or (scheme == "Bearer" and _is_secret(token))) and step in STEPS):
        return HTTPStatus.NOT_FOUND, None
    if environ["REQUEST_METHOD"] != "POST":
        return HTTPStatus.METHOD_NOT_ALLOWED, None
    content = environ["wsgi.input"].read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, None
    try:
        request = json.loads(content)["request"]
        uid = request["uid"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return HTTPStatus.BAD_REQUEST, {"message": "This is not an AdmissionReview."}
    with logs.context(request_id=str(uid)[:64]):
        try:
            return HTTPStatus.OK, answer(step, request)
        except Exception:
            logger.exception("A write to a Tenant could not be judged, so it is refused")
            return HTTPStatus.INTERNAL_SERVER_ERROR, None


def _is_secret(text: str) -> bool:
    wanted = settings.PORTAL_WEBHOOK_SECRET
    return bool(wanted) and hmac.compare_digest(text.encode(), wanted.encode())


class WebhookServer(BaseApplication):
    """Gunicorn reads the certificate for each connection, so a renewed one needs no restart."""

    def __init__(self, **options: Any) -> None:
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        shared = {name: value for name, value in vars(gunicorn).items() if name in self.cfg.settings}
        for name, value in (shared | {"pre_request": _check_connections} | self.options).items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        return application


def _check_connections(worker: object, request: object) -> None:
    """As Django does between the site's requests."""
    close_old_connections()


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
