"""The budget's arithmetic, against counting hour by hour."""

import random
from datetime import UTC, datetime, timedelta
from fractions import Fraction

from core.quota import STORAGE, Quota
from teaching.assignments import demand

NOW = datetime(2030, 1, 1, tzinfo=UTC)
GI = Fraction(2**30)


def at(hour):
    return None if hour is None else NOW + timedelta(hours=hour)


def some_teams(rng):
    """Cores, opening, deadline, and until when staff run it."""
    found = []
    for _ in range(rng.randrange(5)):
        opens = rng.randrange(-3, 8)
        times = (opens, opens + rng.randrange(1, 5), rng.randrange(-1, 12))
        found.append((rng.randrange(1, 5), *(rng.choice([None, time, time]) for time in times)))
    return found


def demands(teams):
    return [one for cores, *times in teams for one in demand.of_teams({"cpu": Fraction(cores)}, 1, *map(at, times))]


def in_use(teams, hour):
    def counts(opens, closes, running):
        is_open = (opens is None or opens <= hour) and (closes is None or hour < closes)
        return is_open or (running is not None and hour < running)

    return sum(cores for cores, *times in teams if counts(*times))


def test_a_change_is_refused_exactly_when_some_hour_goes_further_over_the_limit():
    rng, refused = random.Random(22), 0
    for _ in range(1500):
        shared, limit = some_teams(rng), rng.randrange(10)
        before, after = shared + some_teams(rng), shared + some_teams(rng)
        over = [new for hour in range(14) if (new := in_use(after, hour)) > max(limit, in_use(before, hour))]
        found = demand.overdrawn(NOW, demands(before), demands(after), {"cpu": Fraction(limit)})
        assert found == ({"cpu": max(over)} if over else {})
        refused += bool(over)
    assert 200 < refused < 1300


def test_a_peak_counts_the_others_only_while_they_overlap():
    rng = random.Random(23)
    for _ in range(1500):
        own, others = some_teams(rng), some_teams(rng)
        levels = [in_use(own + others, hour) for hour in range(14) if in_use(own, hour)]
        assert demand.peaks(NOW, demands(own), demands(others)) == ({"cpu": max(levels)} if levels else {})


def test_storage_counts_after_the_deadline_too():
    closed = demand.of_teams({"cpu": Fraction(1), STORAGE: GI}, 3, at(-9), at(-1))
    assert demand.peaks(NOW, closed) == {STORAGE: 3 * GI}


def test_the_sites_usual_storage_is_free_unless_the_budget_names_storage():
    def storage(team, budget):
        return demand.counted(Quota(disk=team * GI), Quota(disk=budget * GI), 20 * GI).get(STORAGE, 0) / GI

    assert [storage(0, 0), storage(5, 0), storage(21, 0), storage(0, 99), storage(5, 99)] == [0, 0, 21, 20, 5]
