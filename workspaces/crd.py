"""The Workspace CRD."""

from core.kube import crd
from core.kube.crd import column, record, typed
from core.kube.kinds import Object
from workspaces.manifests import WORKSPACE
from workspaces.models import AutoEnroll


def definition() -> Object:
    permissions = {
        "ingress": typed("boolean", "Whether they may make Ingresses, for host names of their own."),
        "tolerations": typed("array", "The keys of the taints that their pods may tolerate.", items=typed("string")),
        "storageClasses": typed("array", "The StorageClasses for them. Empty means the site's.", items=typed("string")),
    }
    spec = {
        "prettyName": typed("string", "The name that people see."),
        "autoEnroll": typed("string", "Whether people can join by themselves. Empty means no.", enum=AutoEnroll.values),
        "quota": crd.quota("What each member adds to their own quota.", min_instances=1),
        "permissions": record("What members may do beside their quota.", permissions),
        "gpuHoursPerWeek": typed("integer", "For each member. Without it there is no limit.", minimum=0),
    }
    status = {
        "namespace": crd.namespace_status("The namespace that the managers share."),
        "subscription": crd.subscriptions(),
        "ready": typed("boolean", "True when the last reconcile went through."),
    }
    return crd.definition(
        WORKSPACE,
        "A course.",
        record("What the course should be.", spec, ("prettyName", "quota")),
        record("What the portal last saw.", status),
        [
            column("Pretty Name", ".spec.prettyName"),
            column("Namespace", ".status.namespace.name"),
            column("Ready", ".status.ready"),
        ],
    )
