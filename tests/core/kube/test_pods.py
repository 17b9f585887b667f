import random
from fractions import Fraction

import pytest

from core.kube import pods
from core.kube.kinds import name_of

GPU = "requests.nvidia.com/gpu"


def container(cpu, **more):
    return {"name": "main", "resources": {"requests": {"cpu": cpu}}, **more}


def pod(name, second, cpu=0, gpus=0, phase="Running", **metadata):
    resources = {"requests": {"cpu": cpu, "nvidia.com/gpu": gpus}}
    return {
        "metadata": {"name": name, "creationTimestamp": f"2030-01-01T00:00:{second:02}Z", **metadata},
        "spec": {"containers": [{"name": "main", "resources": resources}]},
        "status": {"phase": phase},
    }


def going(found, limits):
    return [name_of(one) for one in pods.surplus(found, limits)]


@pytest.mark.parametrize(
    ("status", "cores"),
    [
        ({}, 2),
        ({"containerStatuses": [container("3")]}, 3),
        ({"containerStatuses": [container("1")]}, 2),
        ({"containerStatuses": [container("1")], "conditions": [{"reason": "Infeasible"}]}, 1),
    ],
)
def test_a_container_that_is_being_resized_holds_the_larger_size_that_it_can_get(status, cores):
    assert pods.usage({"spec": {"containers": [container("2")]}, "status": status}, "requests.cpu") == cores


def test_only_what_pods_ask_for_is_compute():
    compute = ["cpu", "limits.memory", "requests.ephemeral-storage", GPU, "hugepages-2Mi", "requests.hugepages-1Gi"]
    others = ["pods", "count/pods", "requests.storage", "fast.storageclass.storage.k8s.io/requests.storage"]
    others += ["count/instances.crownlabs.polito.it", "services.nodeports", "nvidia.com/gpu", "limits.nvidia.com/gpu"]
    assert list(filter(pods.is_compute, compute + others)) == compute


def test_a_newer_pod_stays_if_stopping_it_would_not_help():
    found = [pod("old", 1, 1), pod("big", 2, 4, gpus=1), pod("small", 3, 1), pod("newest", 4, 1)]
    assert going(found, {"requests.cpu": 2}) == ["newest", "big"]
    assert going(found, {GPU: 0}) == ["big"]


def test_a_pod_that_takes_days_to_shut_down_goes_first_and_one_that_is_nearly_gone_does_not_count():
    def deleted(seconds):
        return pod("old", 1, 1, deletionTimestamp="2030-01-09T00:00:00Z", deletionGracePeriodSeconds=seconds)

    assert going([deleted(10**6), pod("new", 2, 1)], {"requests.cpu": 1}) == ["old"]
    assert going([deleted(30), pod("new", 2, 1)], {"requests.cpu": 1}) == []


@pytest.mark.parametrize("seed", range(5))
def test_the_rest_fits_none_goes_needlessly_and_choosing_again_changes_nothing(seed):
    dice = random.Random(seed)
    for _ in range(100):
        phases = ["Running", "Running", "Pending", "Succeeded", "Failed"]
        found = [
            pod(f"p{age}", age, f"{dice.randrange(8) * 500}m", dice.choice([0, 0, 1, 8]), dice.choice(phases))
            for age in range(dice.randrange(12))
        ]
        limits = {key: Fraction(dice.randrange(10)) for key in dice.sample(["requests.cpu", GPU], dice.randint(1, 2))}

        def fits(some, limits=limits):
            return all(pods.total(some, key) <= limit for key, limit in limits.items())

        chosen = pods.surplus(dice.sample(found, len(found)), limits)
        alive = [one for one in found if one["status"]["phase"] in ("Running", "Pending")]
        kept = [one for one in alive if one not in chosen]
        assert fits(kept) and chosen == [one for one in reversed(alive) if one in chosen]
        for one in chosen:  # not even stopping every newer pod would have made room for it
            assert not fits([one, *(older for older in kept if found.index(older) < found.index(one))])
        gone = dice.sample(chosen, dice.randint(0, len(chosen)))
        left = [one for one in found if one not in gone]
        assert pods.surplus(left, limits) == [one for one in chosen if one not in gone]
