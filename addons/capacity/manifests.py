"""What this add-on adds to the portal's account. It cannot delete a cloud resource's object, nor write its status."""

from addons.capacity.models import CapacityProviders, NodePool
from core.kube.kinds import Object
from core.kube.manifests import rule


def rights() -> dict[str, list[Object]]:
    kinds = [model.type.kind for model in (NodePool, CapacityProviders)]
    return {
        "": [
            rule("", "nodes pods", "list"),
            rule("apiextensions.k8s.io", "customresourcedefinitions", "get", [kind.definition for kind in kinds]),
            *(rule(kind.api_version.partition("/")[0], kind.plural, "get list watch create patch") for kind in kinds),
        ]
    }
