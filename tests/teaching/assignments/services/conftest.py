import pytest

from tests.factories import actor_of


@pytest.fixture
def teacher(course):
    return actor_of(course.teacher)


@pytest.fixture
def people(course):
    return {name: course.join(name) for name in ("ada", "bob", "cy")}
