import pytest

from addons.capacity import nodes, services
from addons.capacity.models import Node
from core.actor import SHELL
from core.quota import GPU
from core.sync.models import ManagedNamespace
from tenants import services as tenants
from tests.addons.capacity.samples import make_nodes
from tests.api import api_as
from tests.factories import make_person, make_workspace, quota
from tests.pages import text_of


def node(name, *taints, **spec):
    allocatable = {"cpu": "32", "memory": "128Gi", "pods": "110", GPU: "4", "hugepages-2Mi": "0"}
    return {
        "metadata": {"name": name},
        "spec": {"taints": [{"key": key, "effect": "NoSchedule"} for key in taints], **spec},
        "status": {"allocatable": allocatable, "conditions": [{"type": "Ready", "status": "True"}]},
    }


@pytest.fixture(autouse=True)
def vision(db, bookings):
    make_nodes(2, taints=[])
    found = [
        node("own", GPU),
        node("reserved", "a.org/exam"),
        node("other", "a.org/hpc"),
        node("off", unschedulable=True),
    ]
    outsider = {"nodeName": "own", "containers": [{"resources": {"requests": {GPU: "1"}}}]}
    Node.objects.bulk_create(nodes._nodes(found, [{"metadata": {"namespace": "hpc"}, "spec": outsider}]))
    granted = quota() | {"disk": "10Gi", "otherResources": {GPU: "1"}}
    make_workspace("vision", quota=granted, permissions={"tolerations": ["a.org/exam"]})
    make_person("ada", {"vision": "user"})
    bob = make_person("bob").tenant
    tenants.update(actor=SHELL, tenant=bob, changes={"quota": quota() | {"otherResources": {GPU: "2"}}})
    ManagedNamespace.objects.filter(name="tenant-bob").update(used={f"requests.{GPU}": "2", "requests.storage": "1Gi"})


def test_gpus_count_on_the_nodes_that_members_can_reach(client):
    assert api_as().get("capacity/").json()["otherResources"] == [
        {"resource": GPU, "promised": 3, "used": 2, "allocatable": 8, "others": 1},
        {"resource": "requests.storage", "promised": 10 * 2**30, "used": 2**30, "allocatable": None, "others": 0},
    ]
    client.force_login(make_person("boss", is_admin=True))
    assert "GPUs 1 in use outside the portal 3 2 8 Storage 10 GiB 1 GiB" in text_of(client.get("/capacity/"))


def test_a_lab_fits_only_as_far_as_its_gpus_go():
    fit = services.lab_fits(actor=SHELL, question={"students": 6, "workspace": "vision"})
    assert (fit.fits, fit.seats, fit.limit, fit.other) == (False, 5, GPU, ((GPU, 6, 5),))
