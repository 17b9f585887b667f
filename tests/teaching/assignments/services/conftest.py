import pytest

from tests.factories import actor_of
from tests.teaching.assignments.classes import start_of_test


@pytest.fixture(autouse=True)
def own_clock():
    start_of_test.cache_clear()


@pytest.fixture
def teacher(course):
    return actor_of(course.teacher)


@pytest.fixture
def people(course):
    return {name: course.join(name) for name in ("ada", "bob", "cy")}
