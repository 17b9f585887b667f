"""The arithmetic of the planner and of a lab's fit."""

from hypothesis import given, settings
from hypothesis import strategies as st

from addons.capacity import nodes, planner
from addons.capacity.load import Load
from tests.addons.capacity.samples import load

NODE = load(8, 32, 110)
loads = st.builds(Load, *(st.integers(1, most) for most in (64_000, 2**38, 200)))
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def recommend(**given):
    usual = {"node": NODE, "concurrency": 50, "cap": 100}
    return planner.recommend(**usual | dict.fromkeys(("needed", "promised", "overhead", "elsewhere"), Load()) | given)


def test_the_scarcest_resource_decides():
    assert recommend(needed=load(17, 32, 10)).minimum == 3
    assert recommend(needed=load(1, 129, 10)).minimum == 5
    assert recommend(needed=load(1, 1, 221)).minimum == 3


def test_the_maximum_is_the_quota_in_use_at_once_under_the_cap():
    assert recommend(promised=load(160), concurrency=35).maximum == 7  # 160 * 0.35 is not exact in binary
    capped = recommend(needed=load(80), promised=load(800), cap=6)
    assert (capped.minimum, capped.maximum, capped.capped, capped.uncapped) == (6, 6, True, 50)


def test_other_pods_add_to_the_demand_and_other_nodes_take_from_it():
    assert recommend(needed=load(32), overhead=load(1), elsewhere=load(16)).minimum == 3
    assert (recommend().minimum, recommend().maximum) == (1, 1)


@seeded
@given(loads, loads, loads, st.integers(1, 50))
def test_the_minimum_is_just_enough_and_the_counts_are_always_valid(node, needed, promised, cap):
    found = recommend(node=node, needed=needed, promised=promised, cap=cap)
    assert 1 <= found.minimum <= found.maximum <= cap
    assert found.capped or not (needed - node * found.minimum)
    assert needed - node * (found.minimum - 1)


def test_room_in_pieces_too_small_for_a_seat_is_no_room():
    found = planner.check_fit(students=5, seat=load(5, 1, 1), rooms=[NODE] * 4, taken=Load(), node=NODE)
    assert (found.fits, found.seats, found.limit, found.more_nodes) == (False, 4, "nodes", 1)
    giant = planner.check_fit(students=1, seat=load(9, 1, 1), rooms=[NODE] * 4, taken=Load(), node=NODE)
    assert (giant.seats, giant.more_nodes) == (0, None)


@seeded
@given(st.integers(1, 300), st.integers(0, 9), loads)
def test_the_nodes_that_a_lab_lacks_are_just_enough(students, nodes, taken):
    def judged(count):
        return planner.check_fit(students=students, seat=load(1.5, 3, 1), rooms=[NODE] * count, taken=taken, node=NODE)

    more = judged(nodes).more_nodes
    assert judged(nodes + more).fits
    assert not more or not judged(nodes + more - 1).fits


def test_a_pod_takes_what_the_scheduler_would_count():
    def container(cpu, **more):
        return {"resources": {"requests": {"cpu": cpu}}, **more}

    spec = {"containers": [container("1"), container("500m"), {}], "overhead": {"cpu": "100m"}}
    assert nodes.requested(spec) == load(1.6, 0, 1)
    sidecar = container("1", restartPolicy="Always")
    assert nodes.requested(spec | {"initContainers": [sidecar, container("1")]}) == load(2.6, 0, 1)
    assert nodes.requested(spec | {"initContainers": [sidecar, container("4")]}) == load(5.1, 0, 1)
