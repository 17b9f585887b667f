import random
from datetime import UTC, datetime, timedelta

import pytest

from tenants.gpu_week import GpuWeek, following, next_turn

NOON = datetime(2030, 1, 2, 12, tzinfo=UTC)  # a Wednesday
NOTICE = timedelta(minutes=15)


@pytest.mark.parametrize(
    ("now", "turn"),
    [
        ("2026-12-31T12:00Z", "2027-01-03T23:00Z"),
        ("2027-01-03T22:59Z", "2027-01-03T23:00Z"),
        ("2027-01-03T23:00Z", "2027-01-10T23:00Z"),
        ("2027-03-24T12:00Z", "2027-03-28T22:00Z"),  # summer time begins in between
    ],
)
def test_the_week_turns_on_monday_at_the_sites_midnight(settings, now, turn):
    settings.TIME_ZONE = "Europe/Rome"
    assert next_turn(datetime.fromisoformat(now)) == datetime.fromisoformat(turn)


@pytest.mark.parametrize(
    ("used", "held", "minutes"),
    [(8.5, 1, None), (9.5, 0, None), (12, 0, None), (9.5, 1, 30), (6, 8, 30), (9.9, 1, 15), (12, 1, 15)],
)
def test_the_stop_is_announced_in_the_last_hour_and_never_for_sooner_than_the_notice(used, held, minutes):
    week = following(None, allowed=10, used=used, held=held, now=NOON)
    assert week.stop_at == (minutes and NOON + timedelta(minutes=minutes))
    assert week.warned_at == (minutes and NOON)


def test_hours_that_last_until_the_turn_bring_no_warning():
    assert not following(None, allowed=10, used=9.5, held=1, now=next_turn(NOON) - timedelta(minutes=20)).warned_at


def test_a_last_minute_does_not_show_as_nothing():
    week = following(None, allowed=10, used=9.99, held=0, now=NOON)
    assert (week.left, week.is_spent, week.percent_used) == (0.1, False, 99)


def test_an_old_warning_and_one_for_other_hours_do_not_count():
    warned = following(None, allowed=10, used=9.5, held=1, now=NOON)
    for allowed, minutes, is_new in ((10, 30, False), (10, 121, True), (9, 30, True)):
        now = NOON + timedelta(minutes=minutes)
        week = following(warned, allowed=allowed, used=10, held=1, now=now)
        assert (week.warned_at, week.stop_at) == ((now, now + NOTICE) if is_new else (NOON, now))


def test_other_hours_that_are_used_up_too_do_not_put_the_stop_off():
    spent = following(None, allowed=5, used=10, held=1, now=NOON)
    assert following(spent, allowed=6, used=10, held=1, now=NOON + NOTICE).stop_at == spent.stop_at


@pytest.mark.parametrize("seed", range(20))
def test_whatever_happens_a_stop_comes_only_after_a_recent_warning(seed):
    chance, now, stored = random.Random(seed), NOON, None
    allowed, used, held, stops = 2, 0.0, 1, 0
    for _ in range(500):
        before, now = now, now + timedelta(minutes=chance.choice([0.5, 0.5, 5, 20, 300]))
        used = used + held * (now - before) / timedelta(hours=1) if next_turn(before) == next_turn(now) else 0
        allowed = chance.choice([allowed] * 8 + [0, int(used) + 2])
        held = chance.choice([held] * 5 + [0, 1, 8])
        old = GpuWeek.of(stored, now)
        week = following(old, allowed=allowed, used=used, held=held, now=now)
        stored = week.stored()
        assert GpuWeek.of(stored, now) == week and week.is_spent == (used >= allowed)
        if week.is_spent and held:
            stops += 1
            assert NOTICE <= week.stop_at - week.warned_at <= timedelta(hours=2)
    assert stops
