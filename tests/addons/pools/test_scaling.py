from hypothesis import given, settings
from hypothesis import strategies as st

from addons.pools.scaling import ACTIVE, BATCH, PENDING, WARM, step

FLEETS = st.lists(st.integers(0, 40), min_size=4, max_size=4).flatmap(
    lambda counts: st.permutations([state for state, n in zip((*WARM, ACTIVE), counts, strict=True) for _ in range(n)])
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(FLEETS, st.integers(0, 120), st.integers(0, 160))
def test_reconciles_reach_the_wanted_number_without_waste(states, standing_by, most):
    active, before = states.count(ACTIVE), len(states)
    goal = max(0, min(standing_by, most - active))
    moves, more = 0, True
    while more:
        done = step(states, standing_by, most)
        kept = [state for place, state in enumerate(states) if place not in done.remove]
        assert max(len(done.remove), done.create) <= BATCH and not (done.remove and done.create)
        assert all(WARM.index(states[p]) <= WARM.index(s) for p in done.remove for s in kept if s != ACTIVE)
        states, moves, more = kept + [PENDING] * done.create, moves + len(done.remove) + done.create, done.more
    assert (states.count(ACTIVE), len(states) - active) == (active, goal)
    assert moves == abs(len(states) - before)


def test_a_surplus_over_both_limits_is_counted_once():
    assert len(step(["StandingBy"] * 6 + [ACTIVE] * 2, 4, 6).remove) == 2
