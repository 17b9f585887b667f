"""The rules that the CRDs leave unchecked, and what a provider's report amounts to."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from addons.capacity.crossplane import ecs, progress
from addons.capacity.crossplane.ecs import CAPACITY_PROVIDERS, Share
from addons.capacity.crossplane.managed import ACTIONS, CREATE, PAUSED, Managed
from addons.capacity.crossplane.nodepool import KEY, LEAST, MOST, NODE_POOL, PODS
from tests.addons.capacity.samples import POOL, batch_spec, condition, pool_spec, report, stored

FARGATE, SPOT = ecs.FARGATE


def problems(type_, spec):
    return " | ".join(f"{found.field}: {found.message}" for found in type_.problems(Managed(stored("one", spec))))


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        (LEAST, 0, "whole number from 1"),
        (MOST, 2.5, "whole number"),
        (MOST, 1, "below the minimum"),
        *((path, None, "required") for path in (LEAST, MOST, PODS, KEY, "version", "subnetId", "location")),
        ("cluster", None, "Name the cluster"),
        ("client", "stray", "no such field"),
        ("version", "1.30", "form of"),
        ("subnetId", "default", "form of"),
        ("location", "Milan", "form of"),
        (KEY, "hello", "key"),
        ("autoscaling", POOL["autoscaling"] * 2, "one item"),
        ("config[0].proxyConfig", [{"secretId": "s"}], "both"),
        ("config[0].tags", {f"tag{number}": "" for number in range(51)}, "limit is 50"),
        *(("config[0].tags", tags, "127") for tags in ({"k" * 128: ""}, {"k": "v" * 256}, {"k": "a#b"})),
        ("annotations", {"not a key": ""}, "not a Kubernetes key"),
        ("annotations", {"a": "x" * 140_000, "b": "x" * 140_000}, "256 KiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_pool_is_refused_by_its_field(path, value, words):
    found = problems(NODE_POOL, pool_spec({path: value}))
    assert found.startswith(f"spec.forProvider.{path}") and words in found


def test_a_reference_or_init_provider_can_stand_in_and_observing_needs_next_to_nothing():
    changes = {"cluster": None, "clusterRef.name": "campus", "version": None, LEAST: None}
    initial = {"version": POOL["version"], "autoscaling": [{"minNodeCount": 3, "maxNodeCount": 1}]}
    assert problems(NODE_POOL, pool_spec(changes, initProvider=initial)) == ""
    assert problems(NODE_POOL, {"forProvider": {"location": "us-west1"}, "managementPolicies": ["Observe"]}) == ""


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (batch_spec((FARGATE, 1, 1), (SPOT, 1, 1)), "Only one provider can have a base"),
        (batch_spec((FARGATE, 100_001, 1)), "from 0 to 100000"),
        (batch_spec((FARGATE, 0, 1001)), "from 0 to 1000"),
        (batch_spec((FARGATE, 2, 0), (SPOT, 0, 0)), "weight above 0"),
        (batch_spec((FARGATE, 0, 1), ("mine", 0, 1)), "cannot mix"),
        (batch_spec((FARGATE, 0, 1), (FARGATE, 0, 1)), "listed twice"),
        (batch_spec((SPOT, 0, 1), capacityProviders=[FARGATE]), "not among"),
        (batch_spec(*((f"mine{number}", 0, 1) for number in range(21))), "at most 20"),
        (batch_spec(defaultCapacityProviderStrategy=[{"weight": 1}]), "capacityProvider: This is required"),
        *((batch_spec(capacityProviders=[name]), "of your own") for name in ("ECS-x", "fargate", "a b", "x" * 256)),
        ({"forProvider": {"region": "eu-south-1"}}, "Name the ECS cluster"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_strategy_is_refused(spec, words):
    assert words in problems(CAPACITY_PROVIDERS, spec)


def test_only_the_policies_that_crossplane_supports_pass():
    def passes(letters):
        policies = [action for action in ("*", *ACTIONS) if action[0] in letters]
        return not problems(CAPACITY_PROVIDERS, batch_spec() | {"managementPolicies": policies})

    assert all(map(passes, ["*", "", "O", "OD", "OU", "OL", "OUL", "OC", "OCU", "OCDL", "OCUDL"]))
    assert not any(map(passes, ["*O", "C", "CU", "OUD", "ODL", "L"]))


@pytest.mark.parametrize(
    ("policies", "deletion", "deletes"),
    [
        (["*"], "Delete", True),
        (["*"], "Orphan", False),
        (["Observe", "Delete"], "Orphan", True),
        (["Observe"], "Delete", False),
    ],
)
def test_we_know_when_deleting_the_object_deletes_the_resource(policies, deletion, deletes):
    assert (
        Managed({"spec": {"managementPolicies": policies, "deletionPolicy": deletion}}).deletes_cloud_resource
        == deletes
    )


@pytest.mark.parametrize(
    ("items", "tasks", "counts"),
    [
        ([(0, 1), (0, 1)], 10, [5, 5]),
        ([(0, 1), (0, 4)], 10, [2, 8]),
        ([(2, 1), (0, 3)], 10, [4, 6]),
        ([(2, 0), (0, 3)], 10, [2, 8]),
        ([(0, 1), (5, 1)], 3, [0, 3]),
        ([(0, 0)], 7, [7]),
    ],
)
def test_tasks_go_to_the_base_first_and_then_by_weight(items, tasks, counts):
    assert ecs.split([Share("p", *item) for item in items], tasks) == counts


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.integers(0, 1000), min_size=2, max_size=20).filter(any), st.integers(1, 5000))
def test_every_task_is_placed_and_within_one_of_its_exact_share(weights, tasks):
    counts = ecs.split([Share("p", 0, weight) for weight in weights], tasks)
    assert sum(counts) == tasks
    assert all(abs(count - tasks * weight / sum(weights)) < 1 for count, weight in zip(counts, weights, strict=True))


def state(spec, *conditions, type_=NODE_POOL, notes=None, **observed):
    cr = stored("one", spec, **notes or {})
    found = progress.of(type_, Managed(cr | {"status": report(cr, *conditions, **observed)}))
    return f"{found.state}: {found.message}"


def test_applied_needs_a_matching_report_on_this_generation_and_no_failure():
    spec, old = pool_spec(), [{"minNodeCount": 2, "maxNodeCount": 9}]
    assert state(spec).startswith("applied")
    assert state(spec, autoscaling=old) == f"waiting: The cloud still differs in `{MOST}`."
    assert "differs in `annotations`" in state(spec, annotations={"taken": "away"})
    assert "differs in `config[0].labels`" in state(spec, config=[POOL["config"][0] | {"labels": {"taken": "away"}}])
    for generation in ({"observedGeneration": 1}, {}):
        assert "not confirmed" in state(spec, condition("Synced", "True", "ReconcileSuccess", **generation))
    assert state(spec, condition("LastAsyncOperation", "False", "AsyncUpdateFailure")).startswith("failed")
    assert "quota" in state(spec, condition("Synced", "False", "ReconcileError", message="No quota."))
    assert state(spec, condition("Ready", "False", "Creating")).startswith("waiting")
    assert state(spec, reconciling=True).startswith("waiting")
    assert progress.of(NODE_POOL, Managed(stored("one", spec) | {"status": {"atProvider": POOL}})).state == "noProvider"


def test_pausing_policies_references_and_init_provider_are_read_as_the_provider_does():
    spec, old = pool_spec(), [{"minNodeCount": 1, "maxNodeCount": 9}]
    assert state(spec, notes={PAUSED: "true"}).startswith("paused")
    assert state(spec, notes={PAUSED: "True"}).startswith("applied")
    assert state(pool_spec(managementPolicies=[])).startswith("paused")
    assert state(pool_spec(managementPolicies=["Observe"])).startswith("observed")
    assert "allow no update" in state(pool_spec(managementPolicies=["Observe", "Create"]), autoscaling=old)
    assert "resolve the reference" in state(pool_spec({"cluster": None, "clusterRef.name": "campus"}))
    initial = pool_spec({"autoscaling": None}, initProvider={"autoscaling": POOL["autoscaling"]})
    assert state(initial, autoscaling=old).startswith("applied")
    notes = {f"{CREATE}failed": "2030-01-01T00:00:00Z", f"{CREATE}pending": "2030-01-01T00:01:00Z"}
    assert "started to create" in state(spec, notes=notes)
    assert state(spec, notes=notes | {f"{CREATE}succeeded": "2030-01-01T00:01:00Z"}).startswith("applied")


def test_an_ecs_report_may_reorder_and_leave_out_zeros_but_not_keep_what_we_left_out():
    spec = batch_spec((FARGATE, 0, 1), (SPOT, 0, 3))
    items = [{"capacityProvider": SPOT, "weight": 3}, {"capacityProvider": FARGATE, "weight": 1}]
    seen = {ecs.PROVIDERS: [SPOT, FARGATE], ecs.STRATEGY: items}
    assert state(spec, type_=CAPACITY_PROVIDERS, **seen).startswith("applied")
    assert state(batch_spec(), type_=CAPACITY_PROVIDERS, **seen).startswith("waiting")
