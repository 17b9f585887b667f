"""Through the API, on rows as a reconcile leaves them."""

import pytest

from addons.capacity.crossplane import ecs
from addons.capacity.crossplane.managed import CREATE, PAUSED
from addons.capacity.crossplane.nodepool import KEY, LEAST, MOST, PODS
from addons.capacity.crossplane.shapes import nest
from addons.capacity.models import CapacityProviders, Census, NodePool
from core.actor import SHELL
from core.audit.models import AuditEntry
from tenants.keys import services as keys
from tests.addons.capacity.samples import BATCH, POOL, SUBNET, batch_spec, make_nodes, make_row, pool_spec
from tests.api import api_as
from tests.factories import make_key, make_person, make_workspace, quota

POOLS, BATCHES = "capacity/nodepools/", "capacity/clustercapacityproviders/"


@pytest.fixture
def api(db, bookings):
    make_nodes(2, pool="labs")
    return api_as()


def change(api, path, value, name="labs"):
    return api.patch(f"{POOLS}{name}/", json={"spec": nest(f"forProvider.{path}", value)})


def refused(response):
    assert response.status_code == 400, response.json()
    return response.json()["message"]


def test_a_new_object_never_takes_its_cloud_resource_with_it_unless_asked(api):
    made = api.post(POOLS, json={"name": "labs", "spec": pool_spec()}).json()
    assert (made["spec"]["deletionPolicy"], made["deletesCloudResource"]) == ("Orphan", False)
    assert made["progress"]["state"] == "saving"
    assert api.patch(f"{POOLS}labs/", json=made).json() == made
    assert api.patch(f"{POOLS}labs/", json={"spec": {"deletionPolicy": "Delete"}}).json()["deletesCloudResource"]
    assert api.post(f"{POOLS}labs/withdraw/").status_code == 204
    assert not NodePool.objects.exists()


def test_no_edit_makes_deleting_reach_the_cloud_unless_it_says_so(api):
    watched = {"managementPolicies": ["Observe"], "deletionPolicy": "Delete"}  # as the CRD fills it in
    for number, (start, patch, deletes) in enumerate(
        (
            (watched, {"managementPolicies": ["*"]}, False),
            (watched, {"managementPolicies": ["*", "*"]}, False),
            (watched, {"managementPolicies": None}, False),
            ({"deletionPolicy": "Orphan"}, {"deletionPolicy": None}, False),
            (watched, {"managementPolicies": ["*", "*"], "deletionPolicy": "Delete"}, True),
            (watched, {"managementPolicies": ["Observe", "Delete"]}, True),
        )
    ):
        make_row(NodePool, f"pool-{number}", pool_spec(**start))
        answer = api.patch(f"{POOLS}pool-{number}/", json={"spec": patch}).json()
        assert (answer["deletesCloudResource"], answer["spec"]["deletionPolicy"] == "Delete") == (deletes,) * 2, patch


def test_nothing_is_created_without_the_crd_or_twice_for_one_cloud_resource(api):
    make_row(CapacityProviders, "first", batch_spec())
    assert "`first` already manages" in refused(api.post(BATCHES, json={"name": "second", "spec": batch_spec()}))
    assert "exists already" in refused(api.post(BATCHES, json={"name": "first", "spec": batch_spec(clusterName="b")}))
    Census.objects.update(kinds=[])
    assert "Install its provider" in refused(api.post(POOLS, json={"name": "labs", "spec": pool_spec()}))


def test_only_what_the_cloud_can_change_in_place_is_editable(api):
    make_row(NodePool, "labs", pool_spec())
    fixed = {
        "cluster": "other",
        "clusterRef.name": "other",
        "location": "europe-west8",
        "project": "other",
        "subnetId": f"{SUBNET}2",
        "azureAvailabilityZone": "2",
        PODS: 50,
        "config[0].vmSize": "Standard_D4_v5",
        "config[0].rootVolume[0].sizeGib": 64,
        "config[0].tags": {"a": "b"},
        "config[0].proxyConfig": [{"resourceGroupId": "g", "secretId": "s"}],
    }
    for path, value in fixed.items():
        assert "cannot change" in refused(change(api, path, value)), path
    assert "abandon" in refused(api.patch(f"{POOLS}labs/", json={"externalName": "other"}))
    free = {
        MOST: 9,
        "version": "1.31.1-gke.1",
        "annotations": {"a": "b"},
        KEY: make_key(),
        "azureAvailabilityZone": "1",
    }
    assert [change(api, path, value).status_code for path, value in free.items()] == [200] * len(free)
    assert NodePool.objects.get().spec == pool_spec(free)


def test_a_pool_that_failed_to_be_created_can_be_corrected(api):
    make_row(NodePool, "labs", pool_spec(), reported=False, **{f"{CREATE}failed": "2030-01-01T00:00:00Z"})
    make_row(NodePool, "unheard", pool_spec(), reported=False)
    assert change(api, "subnetId", f"{SUBNET}2").status_code == 200
    assert "cannot change" in refused(change(api, "subnetId", f"{SUBNET}2", "unheard"))


def test_a_students_key_never_opens_the_nodes(api):
    make_row(NodePool, "labs", pool_spec())
    student, operator = make_key(), make_key()
    keys.add(actor=SHELL, tenant=make_person("ada").tenant, key=student)
    keys.add(actor=SHELL, tenant=make_person("root", is_admin=True).tenant, key=operator)
    assert "`ada`'s" in refused(change(api, KEY, f"{student} renamed"))
    assert "`ada`'s" in refused(api.patch(f"{POOLS}labs/", json={"spec": nest(f"initProvider.{KEY}", student)}))
    assert change(api, KEY, operator).status_code == 200


def test_a_broken_object_shows_its_problems_and_can_be_paused_but_not_broken_further(api):
    make_row(NodePool, "labs", pool_spec({MOST: 0.5, "newerField": "kept"}))
    paused = api.patch(f"{POOLS}labs/", json={"paused": True}).json()
    assert {problem["field"] for problem in paused["problems"]} == {f"spec.forProvider.{MOST}"}
    assert NodePool.objects.get().edit == {"metadata": {"annotations": {PAUSED: "true"}}}
    assert "whole number" in refused(change(api, MOST, "many"))
    assert change(api, MOST, 4).json()["problems"] == []


def test_an_object_that_is_being_deleted_is_not_resumed(api):
    row = make_row(NodePool, "labs", pool_spec(), **{PAUSED: "true"})
    row.live["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    row.save()
    assert "being deleted" in refused(api.patch(f"{POOLS}labs/", json={"paused": False}))


@pytest.mark.parametrize("start", [["Observe"], [], ["Observe", "Create"]])
def test_taking_over_keeps_what_the_cloud_has(api, start):
    takeover = {"spec": {"managementPolicies": ["Observe", "Update"]}}
    for model, route, whole, known in (
        (NodePool, POOLS, POOL, {"location": "us-west1"}),
        (CapacityProviders, BATCHES, batch_spec(("mine", 1, 2))["forProvider"], BATCH),
    ):
        row = make_row(model, "old", {"forProvider": whole})
        row.live["spec"] = {"forProvider": known, "managementPolicies": start}
        row.save()
        assert api.patch(f"{route}old/", json=takeover).json()["spec"]["forProvider"] == whole


def test_an_ecs_cluster_is_adopted_by_its_name_and_not_taken_over_blind(api):
    spec = batch_spec(clusterName="mistyped") | {"managementPolicies": ["Observe"]}
    assert api.post(BATCHES, json={"name": "old", "spec": spec}).json()["externalName"] == "mistyped"
    assert api.patch(f"{BATCHES}old/", json={"spec": batch_spec()}).json()["externalName"] == "optics"
    assert "Wait for the provider's report" in refused(api.patch(f"{BATCHES}old/", json=policies("*")))
    assert api.patch(f"{BATCHES}old/", json=policies()).status_code == 200
    assert "Wait for the provider's report" in refused(api.patch(f"{BATCHES}old/", json=policies("*")))


def test_a_preset_detaches_nothing_and_can_be_previewed(api):
    make_row(CapacityProviders, "optics", batch_spec(("mine", 0, 1)))
    make_row(CapacityProviders, "watched", batch_spec(clusterName="b") | {"managementPolicies": ["Observe"]})

    def split(query=""):
        found = api.get(f"{BATCHES}optics/split/?tasks=10{query}").json()["results"]
        return {share["capacityProvider"]: share["tasks"] for share in found}

    assert (split(), split("&preset=practice")) == ({"mine": 10}, {"FARGATE_SPOT": 10})
    written = api.patch(f"{BATCHES}optics/", json={"preset": "exam"}).json()["spec"]["forProvider"]
    assert (written[ecs.PROVIDERS], split()) == (["mine", *ecs.FARGATE], {"FARGATE": 10})
    assert "do not allow `Update`" in refused(api.patch(f"{BATCHES}watched/", json={"preset": "exam"}))


def test_only_the_recommendation_that_was_seen_is_applied_and_it_goes_to_for_provider(api):
    make_workspace("art", quota=quota("20"))
    make_person("ada", {"art": "user"})
    make_row(NodePool, "labs", pool_spec({"autoscaling": None}, initProvider={"autoscaling": POOL["autoscaling"]}))
    route = f"{POOLS}labs/recommendation/"
    seen = api.get(f"{route}?concurrency=100").json()
    assert (seen["minNodeCount"], seen["maxNodeCount"], NodePool.objects.get().edit) == (1, 3, {})
    make_person("bob", {"art": "user"})
    approval = {"concurrency": 100, "minNodeCount": 1, "maxNodeCount": 3}
    assert "now 1 to 6" in refused(api.post(route, json=approval))
    approval["maxNodeCount"] = 6
    for blocked, undo in (({"paused": True}, {"paused": False}), (policies("Observe"), policies("*"))):
        api.patch(f"{POOLS}labs/", json=blocked)
        assert "This pool" in refused(api.post(route, json=approval))
        api.patch(f"{POOLS}labs/", json=undo)
    assert api.post(route, json=approval).json()["spec"]["forProvider"] == pool_spec({LEAST: 1, MOST: 6})["forProvider"]
    assert AuditEntry.objects.first().action == "resize"


def policies(*chosen):
    return {"spec": {"managementPolicies": list(chosen)}}
