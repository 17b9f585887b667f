"""NodePool and ClusterCapacityProviders against the makers' CRDs: what each of them and the portal accepts."""

import os
from pathlib import Path

import pytest
import yaml

from addons.capacity.crossplane import ecs, shapes
from addons.capacity.crossplane.nodepool import LEAST, MOST
from addons.capacity.models import CapacityProviders, NodePool
from tests.addons.capacity import test_cluster as shared
from tests.addons.capacity.samples import BATCH as ECS_CLUSTER
from tests.addons.capacity.samples import batch_spec, pool_spec
from tests.addons.capacity.test_cluster import BATCH, KINDS, POOL, ROUTES

FARGATE, SPOT = ecs.FARGATE

cloud = shared.cloud
test_a_pools_life = shared.test_a_pool_is_created_resized_and_paused_and_applied_only_when_the_provider_says_so
test_adoption = shared.test_an_object_from_kubectl_is_adopted_untouched_and_never_deleted_or_written_again
test_a_taken_name = shared.test_a_new_object_is_not_laid_over_one_that_took_its_name_first


def theirs(kind):
    name = f"baseline/{kind.api_version.partition('/')[0]}_{kind.plural}.yaml"
    return yaml.safe_load((Path(os.environ["REFERENCE_CRDS"]) / name).read_text())


@pytest.fixture(scope="module")
def crds(cluster):
    with shared.installed(cluster, map(theirs, KINDS)):
        yield


def their_fields(schema):
    if "items" in schema:
        return [their_fields(schema["items"])]
    if "properties" not in schema:
        return set(schema.get("enum", ())) or schema["type"]
    required = schema.get("required", ())
    return {name + "*" * (name in required): their_fields(inner) for name, inner in schema["properties"].items()}


def our_fields(shape):
    if isinstance(shape, dict):
        return {name: our_fields(inner) for name, inner in shape.items()}
    if isinstance(shape, shapes.NestedBlock | list):
        return [our_fields(shape.fields if isinstance(shape, shapes.NestedBlock) else shape[0])]
    if isinstance(shape, tuple):
        return set(shape)
    return "number" if isinstance(shape, range) else {str: "string", bool: "boolean", shapes.MAP: "object"}[shape]


@pytest.mark.parametrize("model", [NodePool, CapacityProviders])
def test_we_know_every_field_of_the_spec(model):
    schema = theirs(model.type.kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    assert our_fields(model.type.shape | {"managementPolicies": [str]}) == their_fields(schema) | {
        "managementPolicies": ["string"]
    }


def both_refuse(cloud, kind, spec, *fields):
    by_the_crd = cloud.kubectl_create(kind, spec)
    assert by_the_crd.status_code == 422 and all(field in by_the_crd.text for field in fields)
    by_us = cloud.api.post(ROUTES[kind], json={"name": "refused", "spec": spec})
    assert by_us.status_code == 400 and all(field in by_us.text for field in fields)


def only_we_refuse(cloud, kind, spec, *words):
    by_us = cloud.api.post(ROUTES[kind], json={"name": "refused", "spec": spec})
    assert by_us.status_code == 400 and words[0] in by_us.text
    made = cloud.kubectl_create(kind, spec)
    assert made.status_code == 201
    cloud.lab.sync()
    problems = str(cloud.shown(kind, made.json()["metadata"]["name"])["problems"])
    assert all(word in problems for word in words)


def test_a_pool_with_every_field_reads_back_unchanged(cloud):
    policy = {"resolution": "Optional", "resolve": "Always"}
    more = {
        "project": "lab",
        "azureAvailabilityZone": "2",
        "annotations": {"example.org/team": "labs"},
        "management[0].autoRepair": False,
        "clusterRef": {"name": "campus", "policy": policy},
        "clusterSelector": {"matchLabels": {"a": "b"}, "matchControllerRef": True, "policy": policy},
        "config[0].tags": {"cost centre": "42"},
        "config[0].labels": {"gpu": "no"},
        "config[0].proxyConfig": [{"resourceGroupId": "group", "secretId": "secret"}],
    }
    spec = pool_spec(
        more,
        initProvider={"annotations": {"born": "here"}},
        managementPolicies=["Observe", "Create", "Update"],
        deletionPolicy="Delete",
        providerConfigRef={"name": "azure", "policy": policy},
        writeConnectionSecretToRef={"name": "pool", "namespace": "default"},
        publishConnectionDetailsTo={"name": "pool", "configRef": {"name": "vault"}, "metadata": {"type": "Opaque"}},
    )
    name = cloud.create(POOL, spec)
    assert cloud.lab.get(POOL, name)["spec"] == spec
    stray = cloud.api.post(ROUTES[POOL], json={"name": "stray", "spec": pool_spec({"client": "example"})})
    assert stray.json()["errors"][0]["field"] == "spec.forProvider.client"


def test_the_version_may_be_in_either_provider_block_but_not_in_neither(cloud):
    both_refuse(cloud, POOL, pool_spec({"version": None}), "spec.forProvider.version")
    name = cloud.create(POOL, pool_spec({"version": None}, initProvider={"version": "1.19.10-gke.1000"}))
    assert "version" not in cloud.lab.get(POOL, name)["spec"]["forProvider"]


def test_observing_needs_only_the_location_and_updating_needs_all_five(cloud):
    spec = {"managementPolicies": ["Observe"], "forProvider": {"location": "us-west1"}}
    made = cloud.kubectl_create(POOL, spec).json()
    cloud.lab.sync()
    shown = cloud.shown(POOL, made["metadata"]["name"])
    assert shown["spec"] == spec | {"deletionPolicy": "Delete", "providerConfigRef": {"name": "default"}}
    assert (shown["problems"], shown["deletesCloudResource"]) == ([], False)

    scaled = {"location": "us-west1", "autoscaling": [{"minNodeCount": 1, "maxNodeCount": 2}]}
    update = {"managementPolicies": ["Observe", "Update"]}
    missing = (f"spec.forProvider.{field}" for field in ("config", "maxPodsConstraint", "subnetId", "version"))
    both_refuse(cloud, POOL, update | {"forProvider": scaled}, *missing)

    name = cloud.create(POOL, spec, externalName="in-the-cloud")
    cloud.provide(POOL, name, **pool_spec()["forProvider"])
    cloud.edit(POOL, name, spec=update)
    assert cloud.lab.get(POOL, name)["spec"]["forProvider"] == pool_spec()["forProvider"]


def test_only_we_stop_bad_counts_and_unsupported_policies(cloud):
    only_we_refuse(cloud, POOL, pool_spec({LEAST: 5, MOST: 0.5}), "whole number", "below the minimum")
    only_we_refuse(cloud, POOL, pool_spec(managementPolicies=["Create"]), "does not support")


@pytest.mark.parametrize(
    ("strategy", "counts"),
    [
        ([(FARGATE, 0, 1), (SPOT, 0, 1)], [5, 5]),
        ([(FARGATE, 0, 1), (SPOT, 0, 4)], [2, 8]),
        ([(FARGATE, 2, 1), (SPOT, 0, 3)], [4, 6]),
        ([(FARGATE, 1, 100)], [10]),
    ],
)
def test_a_strategy_reads_back_unchanged_and_splits_ten_tasks(cloud, strategy, counts):
    name = cloud.create(BATCH, batch_spec(*strategy))
    assert cloud.lab.get(BATCH, name)["spec"]["forProvider"] == batch_spec(*strategy)["forProvider"]
    assert [
        share["tasks"] for share in cloud.api.get(f"{ROUTES[BATCH]}{name}/split/?tasks=10").json()["results"]
    ] == counts


def test_both_lists_start_empty_and_providers_come_and_go(cloud):
    name = cloud.create(BATCH, batch_spec())
    assert cloud.lab.get(BATCH, name)["spec"]["forProvider"] == ECS_CLUSTER
    for providers in ([FARGATE], [FARGATE, SPOT], []):
        cloud.edit(BATCH, name, spec={"forProvider": {ecs.PROVIDERS: providers}})
        assert cloud.lab.get(BATCH, name)["spec"]["forProvider"][ecs.PROVIDERS] == providers
        assert cloud.state(BATCH, name) != "applied"
        cloud.provide(BATCH, name)
        assert cloud.state(BATCH, name) == "applied"


def test_the_crd_stops_a_missing_region_and_a_repeated_provider_but_not_two_bases(cloud):
    both_refuse(cloud, BATCH, {"forProvider": {"clusterName": "optics"}}, "spec.forProvider.region")
    both_refuse(cloud, BATCH, batch_spec(capacityProviders=[FARGATE] * 2), "spec.forProvider.capacityProviders")
    only_we_refuse(cloud, BATCH, batch_spec((FARGATE, 1, 5000), (SPOT, 1, 5000)), "from 0 to 1000", "Only one")
