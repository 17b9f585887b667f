"""Reading the nodes, and what others run on them, into the database.

Nodes report every few seconds and change seldom, so they are listed now and then rather than watched.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from addons.capacity.crossplane.reconciler import RECONCILERS
from addons.capacity.load import Load
from addons.capacity.models import Census, Node
from core import quantity
from core.errors import Fault
from core.kube import kinds
from core.kube.client import Client
from core.kube.kinds import Object, labels_of, name_of, namespace_of
from core.kube.pods import amount, extended
from core.quota import is_extended
from core.sync.models import ManagedNamespace
from core.text import printable
from core.transactions import writing

POOL_LABELS = (
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "kubernetes.azure.com/agentpool",
    "karpenter.sh/nodepool",
)
MACHINE_LABEL = "node.kubernetes.io/instance-type"
_HOLDING_ROOM = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"


def read_if_due() -> None:
    last = Census.latest().at
    if not last or timezone.now() - last >= timedelta(seconds=settings.PORTAL_CAPACITY_SECONDS):
        read()


def read() -> None:
    """If the cluster does not answer, the last reading stays, with the reason beside it."""
    client = Client()
    try:
        found = [item for page in client.pages(kinds.NODE) for item in page["items"]]
        pages = client.pages(kinds.POD, fieldSelector=_HOLDING_ROOM) if found else ()
        nodes = _nodes(found, (pod for page in pages for pod in page["items"]))
        served = [reconciler.model.kind for reconciler in RECONCILERS if reconciler.served(client)]
    except Fault as fault:
        with writing():
            Census.objects.update_or_create(pk=1, defaults={"error": printable(fault, 2000)})
        return
    with writing():
        Node.objects.exclude(name__in=[node.name for node in nodes]).delete()
        facts = ["pool", "machine", "obstacle", "allocatable", "others", "daemons", "extended", "taints"]
        Node.objects.bulk_create(nodes, update_conflicts=True, unique_fields=["name"], update_fields=facts)
        Census(pk=1, at=timezone.now(), kinds=served).save()


def _nodes(found: list[Object], pods: Iterable[Object]) -> list[Node]:
    ours = set(ManagedNamespace.objects.exclude(uid="").values_list("name", flat=True))
    others: dict[str, Load] = defaultdict(Load)
    daemons: dict[str, Load] = defaultdict(Load)
    held: dict[str, Counter[str]] = defaultdict(Counter)
    for pod in pods:
        if namespace_of(pod) not in ours:
            node, load = pod["spec"]["nodeName"], requested(pod["spec"])
            others[node] += load
            held[node] += _requested_extended(pod["spec"])
            if any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", [])):
                daemons[node] += load
    return [
        Node(
            name=name_of(item),
            pool=next((labels_of(item)[key] for key in POOL_LABELS if key in labels_of(item)), ""),
            machine=labels_of(item).get(MACHINE_LABEL, ""),
            obstacle=_obstacle(item),
            allocatable=_amounts(item.get("status", {}).get("allocatable")).parts,
            others=others[name_of(item)].parts,
            daemons=daemons[name_of(item)].parts,
            extended={
                name: (count, held[name_of(item)][name])
                for name, count in _extended(item.get("status", {}).get("allocatable")).items()
            },
            taints=None if _outage(item) else _taints(item),
        )
        for item in found
    ]


def _amounts(resources: Object | None) -> Load:
    return Load.parse(*map((resources or {}).get, ("cpu", "memory", "pods")))


def requested(spec: Object) -> Load:
    cpu, memory = (amount({"spec": spec}, name) for name in ("cpu", "memory"))
    return Load(math.ceil(cpu * 1000), math.ceil(memory), 1)


def _extended(resources: Object | None) -> Counter[str]:
    """GPUs and the like. Every node lists huge pages, mostly as 0."""
    return +Counter({name: int(quantity.parse(text)) for name, text in (resources or {}).items() if is_extended(name)})


def _requested_extended(spec: Object) -> Counter[str]:
    return Counter({name: int(size) for name, size in extended({"spec": spec}).items()})


def _obstacle(node: Object) -> str:
    return _outage(node) or (f"tainted {', '.join(_taints(node))}" if _taints(node) else "")


def _outage(node: Object) -> str:
    conditions = {item["type"]: item["status"] for item in node.get("status", {}).get("conditions", [])}
    if conditions.get("Ready") != "True":
        return "not ready"
    return "cordoned" if node["spec"].get("unschedulable") else ""


def _taints(node: Object) -> list[str]:
    return [taint["key"] for taint in node["spec"].get("taints", []) if taint["effect"] != "PreferNoSchedule"]
