"""What tells the API server to call the webhook."""

import base64
from pathlib import Path

from django.conf import settings

from core.kube import metadata
from core.kube.kinds import Kind, Object
from tenants.manifests import TENANT

MUTATING = Kind("MutatingWebhookConfiguration", "admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations")
VALIDATING = Kind("ValidatingWebhookConfiguration", MUTATING.api_version, "validatingwebhookconfigurations")
NAME = metadata.MANAGER
SERVICE = f"{NAME}-webhook"
GROUP, VERSION = TENANT.api_version.split("/")

# The API server decides this itself, so admins and the portal get through while the webhook is down. CrownLabs gives
# neither users nor managers the right to delete Tenants; the portal and the garbage collector have it.
IS_ADMIN = f"authorizer.group('{GROUP}').resource('{TENANT.plural}').check('delete').allowed()"


def configurations() -> list[Object]:
    """No object selector: a Tenant must not escape by lacking a label."""
    creations = _rule(["CREATE"], [TENANT.plural])
    writes = _rule(["CREATE", "UPDATE", "DELETE"], [TENANT.plural, f"{TENANT.plural}/status"])
    others = f"!{IS_ADMIN}"
    return [
        MUTATING.new(
            NAME,
            webhooks=[
                _webhook("label", creations, IS_ADMIN, "Ignore", seconds=3),
                _webhook("mutate", creations, others, "Fail"),
            ],
        ),
        VALIDATING.new(NAME, webhooks=[_webhook("validate", writes, others, "Fail")]),
    ]


def _rule(operations: list[str], resources: list[str]) -> Object:
    return {"apiGroups": [GROUP], "apiVersions": [VERSION], "operations": operations, "resources": resources}


def _webhook(step: str, rule: Object, condition: str, on_failure: str, seconds: int = 10) -> Object:
    portal = f"system:serviceaccount:{settings.PORTAL_NAMESPACE}:{NAME}"
    return {
        "name": f"{step}.tenants.{NAME}.{GROUP}",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": on_failure,
        "timeoutSeconds": seconds,
        "rules": [rule],
        "matchConditions": [
            {"name": "not-the-portal", "expression": f"request.userInfo.username != '{portal}'"},
            {"name": "by-rights", "expression": condition},
        ],
        "clientConfig": _client(f"/{step}/{settings.PORTAL_WEBHOOK_SECRET}".rstrip("/")),
    }


def _client(path: str) -> Object:
    service = {"namespace": settings.PORTAL_NAMESPACE, "name": SERVICE, "port": 443, "path": path}
    client: Object = (
        {"url": settings.PORTAL_WEBHOOK_URL + path} if settings.PORTAL_WEBHOOK_URL else {"service": service}
    )
    if settings.PORTAL_WEBHOOK_CA_FILE:
        client["caBundle"] = base64.b64encode(Path(settings.PORTAL_WEBHOOK_CA_FILE).read_bytes()).decode()
    return client
