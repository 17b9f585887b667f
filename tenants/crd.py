"""The Tenant CRD."""

from core.kube import crd
from core.kube.crd import column, record, typed
from core.kube.kinds import Object
from core.text import EMAIL_PATTERN
from tenants.manifests import TENANT


def definition() -> Object:
    entry = {
        "name": typed("string", "The name of a Workspace."),
        "role": typed(
            "string", "A candidate waits for approval and gains nothing yet.", enum=["manager", "user", "candidate"]
        ),
    }
    by_name = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    spec = {
        "firstName": typed("string", "Given name. Keycloak's, once the account is bound."),
        "lastName": typed("string", "Family name. Keycloak's, once the account is bound."),
        "email": typed("string", "E-mail address. Keycloak's, once the account is bound.", pattern=EMAIL_PATTERN),
        "lastLogin": typed("string", "The last sign-in to the portal.", format="date-time"),
        "publicKeys": typed("array", "SSH public keys, one OpenSSH line each.", items=typed("string")),
        "workspaces": typed(
            "array", "Courses and roles.", items=record("One course.", entry, ("name", "role")), **by_name
        ),
        "createSandbox": typed("boolean", "Whether to keep a second namespace for experiments.", default=False),
        "quota": crd.quota(
            "Replaces the workspaces' sum, in the parts that it names. No cap applies.", min_instances=0
        ),
    }
    status = {
        "ready": typed("boolean", "True when the last reconcile went through and no workspace is failing."),
        "personalNamespace": crd.namespace_status("The namespace that holds course work."),
        "sandboxNamespace": crd.namespace_status("The namespace for experiments."),
        "failingWorkspaces": typed(
            "array", "Missing workspaces, and candidacies where none is offered.", items=typed("string")
        ),
        "subscriptions": crd.subscriptions(),
    }
    return crd.definition(
        TENANT,
        "A person who uses the lab cluster.",
        record("What the person should have.", spec, ("firstName", "lastName", "email")),
        record("What the portal last saw.", {**status, "quota": crd.quota("The quota in force.", 0)}, tuple(status)),
        [
            column("First Name", ".spec.firstName"),
            column("Last Name", ".spec.lastName"),
            column("Email", ".spec.email", priority=10),
            column("Namespace", ".status.personalNamespace.name", priority=10),
            column("Ready", ".status.ready"),
        ],
    )
