from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from addons.capacity.crossplane import ecs, services
from addons.capacity.crossplane.managed import EXTERNAL_NAME
from addons.capacity.crossplane.nodepool import MOST
from addons.capacity.models import CapacityProviders, Census, NodePool
from core.actor import SHELL
from tests.addons.capacity.samples import KEY, SUBNET, batch_spec, make_nodes, make_row, pool_spec
from tests.addons.pools.factories import make_pool
from tests.factories import make_workspace
from tests.pages import text_of
from tests.portal.admin.conftest import Fields

POOLS, BATCH = "/capacity/node-pools/", "/capacity/batch/"
TYPED = {
    "name": "labs",
    "cluster": "campus",
    "location": "us-west1",
    "version": "1.30.4-gke.400",
    "subnetId": SUBNET,
    "config_sshConfig_authorizedKey": f"{KEY}\r\n",
    "config_vmSize": "Standard_DS2_v2",
    "config_rootVolume_sizeGib": "32",
    "autoscaling_minNodeCount": " 2 ",
}


def opened(admin, address):
    return Fields(admin.get(address).text).values


def send(admin, address, **typed):
    return admin.post(address, opened(admin, address) | typed)


def test_a_cluster_without_nodes_or_crossplane_gets_advice_on_every_page(admin):
    assert "have not been read yet" in text_of(admin.get("/capacity/"))
    Census.objects.create(pk=1, at=timezone.now())
    for address, advice in {
        "/capacity/": "has no node that can run",
        "/capacity/fit/?students=30&cpu=1&memory=1Gi": "No, 30 students do not fit",
        "/capacity/plan/": "How large is a node?",
        "/capacity/plan/?cpu=8&memory=32Gi": "1 node Each offers 8 cores, 32 GiB, 110 pods",
        "/capacity/plan/?cpu=8&memory=32gb": "Did you mean 32G?",
        POOLS: "This needs Crossplane",
        BATCH: "This needs Crossplane",
    }.items():
        assert advice in text_of(admin.get(address)), address


def test_real_pools_are_booked_without_a_query_for_each(admin, django_assert_num_queries):
    make_pool(make_workspace("art"), standingBy=2)
    admin.get("/capacity/")
    with CaptureQueriesContext(connection) as one:
        admin.get("/capacity/")
    count = len(one)
    make_pool(make_workspace("physics"), standingBy=3)
    with django_assert_num_queries(count):
        page = admin.get("/capacity/")
    assert page.context["report"].demand.booked.pods == 5


def test_a_pool_is_made_from_controls_and_yaml_together(admin):
    make_nodes(1)
    send(admin, f"{POOLS}_new/", **TYPED, config_tags="course: optics", spec="initProvider:\r\n  project: lab")
    expected = {"initProvider": {"project": "lab"}, "managementPolicies": ["*"], "deletionPolicy": "Orphan"}
    assert NodePool.objects.get().spec == pool_spec({"config[0].tags": {"course": "optics"}}, **expected)


def test_a_refusal_stands_beside_its_control_and_all_typing_but_a_private_key_is_kept(admin):
    make_nodes(1)
    form = opened(admin, f"{POOLS}_new/") | TYPED
    secret = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()
    for field, text, words in [
        ("autoscaling_maxNodeCount", "many", "not a whole number"),
        ("config_tags", "year: 2030", "Put numbers in quotes"),
        ("annotations", "a=b", "name: value"),
        ("spec", "initProvider: [", "Not valid YAML"),
        ("spec", "initProvidr: {}", "Did you mean `initProvider`"),
        ("spec", "a: !!binary AAAA", "JSON cannot"),
        ("config_sshConfig_authorizedKey", secret, "This is a private key"),
    ]:
        page = admin.post(f"{POOLS}_new/", form | {field: text})
        assert words in page.context["form"].errors[field][0]
        assert SUBNET in page.text and secret.splitlines()[3] not in page.text
    assert not NodePool.objects.exists()


def test_an_old_form_writes_only_what_was_changed_in_it(admin):
    odd = {"annotations": {"note": "two\nlines"}, "clusterRef.name": "campus", "newerField": 1}
    row = make_row(NodePool, "labs", pool_spec(odd, managementPolicies=["Update", "Observe"]))
    form = opened(admin, f"{POOLS}labs/edit/")
    assert admin.post(f"{POOLS}labs/edit/", form).status_code == 302
    assert NodePool.objects.get().edit == {}
    services.update(actor=SHELL, row=row, fields={"spec": {"forProvider": {"autoscaling": [{"maxNodeCount": 7}]}}})
    admin.post(f"{POOLS}labs/edit/", form | {"autoscaling_minNodeCount": "4"})
    assert (
        NodePool.objects.get().spec["forProvider"]
        == pool_spec(odd | {"autoscaling[0].minNodeCount": 4, MOST: 7})["forProvider"]
    )


def test_an_old_form_detaches_a_provider_that_it_did_not_show_only_after_a_warning(admin):
    row = make_row(CapacityProviders, "jobs", batch_spec(("FARGATE", 0, 1)))
    address = f"{BATCH}jobs/edit/"
    form = opened(admin, address) | {ecs.PROVIDERS: "FARGATE, FARGATE_SPOT"}
    services.update(actor=SHELL, row=row, fields={"spec": {"forProvider": {ecs.PROVIDERS: ["FARGATE", "mine"]}}})
    warned = admin.post(address, form)
    assert "Someone changed this to FARGATE, mine" in text_of(warned)
    assert CapacityProviders.objects.get().managed.written[ecs.PROVIDERS] == ["FARGATE", "mine"]
    admin.post(address, Fields(warned.text).values)
    assert CapacityProviders.objects.get().managed.written[ecs.PROVIDERS] == list(ecs.FARGATE)


def test_adopting_from_the_cloud_only_observes(admin):
    make_nodes(1)
    send(admin, f"{POOLS}_new/?adopt", name="old", cluster="campus", location="us-west1", externalName="pool-1")
    cr = NodePool.objects.get().cr
    assert cr["metadata"]["annotations"] == {EXTERNAL_NAME: "pool-1"}
    assert cr["spec"] == {
        "forProvider": {"cluster": "campus", "location": "us-west1"},
        "managementPolicies": ["Observe"],
        "deletionPolicy": "Orphan",
    }


def test_a_strategy_is_typed_by_line_previewed_and_replaced_by_a_preset(admin):
    make_nodes(1)
    make_workspace("optics")
    typed = {
        ecs.PROVIDERS: "FARGATE, FARGATE_SPOT",
        ecs.STRATEGY: "FARGATE base=2 weight=1\r\n\r\nFARGATE_SPOT base=0 weight=3",
    }
    send(admin, f"{BATCH}_new/", name="jobs", workspace="optics", clusterName="optics", region="eu-south-1", **typed)
    assert (
        CapacityProviders.objects.get().spec["forProvider"]
        == batch_spec(("FARGATE", 2, 1), ("FARGATE_SPOT", 0, 3))["forProvider"]
    )
    assert "FARGATE about 4 tasks FARGATE_SPOT about 6 tasks" in text_of(admin.get(f"{BATCH}jobs/"))
    assert "FARGATE_SPOT about 10 tasks" in text_of(admin.post(f"{BATCH}jobs/", {"action": "practice"}, follow=True))
    send(admin, f"{BATCH}jobs/edit/", **{ecs.STRATEGY: ""})
    assert CapacityProviders.objects.get().spec["forProvider"][ecs.STRATEGY] == []
