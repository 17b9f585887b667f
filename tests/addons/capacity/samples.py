"""Invented nodes and cloud resources, and the reports that a provider would write about them."""

from copy import deepcopy

from django.utils import timezone

from addons.capacity.crossplane import shapes
from addons.capacity.load import Load
from addons.capacity.models import CapacityProviders, Census, Node, NodePool
from tests.factories import make_key

KEY = make_key("operator")
SUBNET = "/subscriptions/1234/resourceGroups/lab/providers/Microsoft.Network/virtualNetworks/lab/subnets/default"
POOL = {
    "location": "us-west1",
    "cluster": "campus",
    "version": "1.30.4-gke.400",
    "subnetId": SUBNET,
    "autoscaling": [{"minNodeCount": 2, "maxNodeCount": 3}],
    "maxPodsConstraint": [{"maxPodsPerNode": 110}],
    "config": [{"vmSize": "Standard_DS2_v2", "rootVolume": [{"sizeGib": 32}], "sshConfig": [{"authorizedKey": KEY}]}],
}
BATCH = {"region": "eu-south-1", "clusterName": "optics"}


def load(cpu=0, memory=0, pods=0):
    """In cores and GiB."""
    return Load(cpu * 1000, memory * 2**30, pods)


def pool_spec(changes=None, **spec):
    """A valid spec, with `changes` by their path inside `forProvider`."""
    found = {"forProvider": deepcopy(POOL), **spec}
    for path, value in (changes or {}).items():
        found = shapes.patched(NodePool.type.shape, found, shapes.nest(f"forProvider.{path}", value))
    return found


def batch_spec(*strategy, **parameters):
    """Each item of `strategy` is a provider, its base and its weight."""
    items = [{"capacityProvider": name, "base": base, "weight": weight} for name, base, weight in strategy]
    lists = {"capacityProviders": list(dict.fromkeys(name for name, _, _ in strategy))}
    return {"forProvider": BATCH | (lists | {"defaultCapacityProviderStrategy": items} if items else {}) | parameters}


def condition(kind, status, reason, **more):
    return {"type": kind, "status": status, "reason": reason, "lastTransitionTime": "2030-01-01T00:00:00Z", **more}


def report(cr, *conditions, **observed):
    """The status of a provider that has done all that `cr` asks, but for `conditions` and `observed`."""
    parameters = {name: value for name, value in cr["spec"]["forProvider"].items() if not name.endswith("Ref")}
    state = {"state": "RUNNING"} if "location" in parameters else {}
    synced = condition("Synced", "True", "ReconcileSuccess", observedGeneration=cr["metadata"]["generation"])
    by_type = {item["type"]: item for item in (condition("Ready", "True", "Available"), synced, *conditions)}
    return {"atProvider": {"id": "cloud-id", **state, **parameters, **observed}, "conditions": list(by_type.values())}


def stored(name, spec, **annotations):
    metadata = {"name": name, "uid": f"uid-{name}", "generation": 2, "annotations": annotations}
    return {"metadata": metadata, "spec": spec}


def make_row(model, name, spec, *, reported=True, pk=None, **annotations):
    """A row as a reconcile leaves it."""
    live = stored(name, spec, **annotations)
    return model.objects.create(pk=pk, name=name, live=live | ({"status": report(live)} if reported else {}))


def make_nodes(count, size=None, *, stem="node", others=None, daemons=None, **facts):
    Census(pk=1, at=timezone.now(), kinds=[NodePool.kind, CapacityProviders.kind]).save()
    amounts = {"allocatable": size or load(8, 32, 110), "others": others or load(), "daemons": daemons or load()}
    facts |= {name: value.parts for name, value in amounts.items()}
    return Node.objects.bulk_create(Node(name=f"{stem}-{number}", **facts) for number in range(count))
