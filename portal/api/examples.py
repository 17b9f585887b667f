"""The bodies that the API's docs prefill, by the name of their schema.

Without one, Swagger UI fills in every field, with "string" for a name and the present moment for a time. As an
`endsAt`, that archives the workspace. So no example holds a time, and a PATCH's example changes one harmless field.
"""

from typing import Any

_QUOTA = {"cpu": "2", "memory": "4Gi", "instances": 1}
_TENANT = {"firstName": "Example", "lastName": "Student", "email": "example-student@example.org"}
_WORKSPACE = {"prettyName": "Example course", "quota": _QUOTA}
# Its private half was thrown away.
_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIESANL+TgsE9S8hmOGayjzNbjH1VjhEZi/zqLiZh4ucG example"
_SERVER = {"name": "server", "image": "nginx:stable", "ports": [{"name": "http", "containerPort": 80}]}
_CLASSIFIER = {
    "classifierLabels": [{"key": "example", "value": "true"}],
    "kubernetesVersionConstraints": [{"version": "1.30.0", "comparison": "GreaterThanOrEqualTo"}],
}


def _observed(**parameters: str) -> dict[str, Any]:
    """It only watches, so that trying it out makes nothing in the cloud."""
    spec = {"managementPolicies": ["Observe"], "forProvider": parameters}
    return {"name": "example", "externalName": "example", "spec": spec}


BODIES: dict[str, dict[str, Any]] = {
    "TenantRequest": _TENANT,
    "PatchedTenantRequest": {"createSandbox": True},
    "BulkRequest": {"tenants": [{"name": "example-student", **_TENANT}]},
    "KeyRequest": {"key": _KEY, "name": "Example key"},
    "RebindingRequest": {},
    "NewWorkspaceRequest": {"name": "example-course", **_WORKSPACE},
    "WorkspaceRequest": _WORKSPACE,
    "PatchedWorkspaceRequest": {"description": "An example description."},
    "NewcomersRequest": {"people": ["example-student@example.org"], "notify": False},
    "JoinLinkRequest": {"days": 7},
    "UnarchiveRequest": {},
    "NewTermRequest": {"expectRemovals": 0},
    "NewRequestRequest": {"kind": "workspace", **_WORKSPACE, "reason": "An example request."},
    "AmendmentsRequest": {},
    "ApprovalRequest": {"answer": "Approved as asked."},
    "NewAssignmentRequest": {"name": "example", "title": "Example assignment", "quota": _QUOTA, "individual": True},
    "AssignmentRequest": {"title": "Example assignment", "quota": _QUOTA},
    "PatchedAssignmentRequest": {"description": "Example instructions."},
    "NewTeamRequest": {"name": "example", "members": []},
    "TeamRequest": {"title": "Example team"},
    "PatchedTeamRequest": {"title": "Example team"},
    "AssignmentBudgetRequest": {"quota": {"cpu": "64", "memory": "128Gi", "instances": 100}},
    "TokenRequest": {"name": "Example token", "readOnly": True, "days": 7},
    "PoolRequest": {"name": "example", "standingBy": 0, "max": 5, "template": {"spec": {"containers": [_SERVER]}}},
    "PatchedPoolRequest": {"titleID": "Example pool"},
    "NewAppRequest": {"name": "example", "preset": "jupyterlab"},
    "PatchedAppRequest": {"title": "Example app"},
    "NewClaimRequest": {},
    "QuotaRequest": {"cpu": "16", "memory": "32Gi", "instances": 30},
    "NewClassifierRequest": {"name": "example", **_CLASSIFIER},
    "ClassifierRequest": _CLASSIFIER,
    "ClassifierSpecRequest": _CLASSIFIER,
    "PatchedClassifierRequest": {},
    "CloudResourceRequest": _observed(cluster="example", location="europe-west1"),
    "PatchedCloudResourceRequest": {},
    "CapacityProvidersRequest": _observed(region="eu-south-1"),
    "PatchedCapacityProvidersRequest": {},
    "PlatformRequest": {
        "name": "Example Moodle",
        "issuer": "https://moodle.example.org",
        "clientId": "example",
        "authUrl": "https://moodle.example.org/mod/lti/auth.php",
        "tokenUrl": "https://moodle.example.org/mod/lti/token.php",
        "keySetUrl": "https://moodle.example.org/mod/lti/certs.php",
    },
}


def add(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """A postprocessing hook of drf-spectacular."""
    for operations in result["paths"].values():
        for method, operation in operations.items():
            for content in operation.get("requestBody", {}).get("content", {}).values():
                name = content["schema"].get("$ref", "").rpartition("/")[2]
                if name in BODIES:
                    named = {"name": "example-student"} if (method, name) == ("post", "TenantRequest") else {}
                    content["example"] = named | BODIES[name]
    return result
