import pytest

from tests.teaching.gpu_hours.week import Clock


@pytest.fixture
def clock(db, settings, monkeypatch):
    settings.TIME_ZONE = "Europe/Rome"
    return Clock(monkeypatch)
