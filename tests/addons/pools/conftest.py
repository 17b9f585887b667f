import pytest

from tests.addons.pools.course import Course
from tests.addons.pools.factories import make_pool
from tests.factories import make_person, make_workspace, quota


@pytest.fixture
def course(lab):
    return Course(lab)


@pytest.fixture
def physics(db):
    return make_workspace("physics", quota=quota(instances=2))


@pytest.fixture
def pool(physics):
    return make_pool(physics, titleID="Week 1")


@pytest.fixture
def teacher(physics):
    return make_person("tom", {"physics": "manager"})


@pytest.fixture
def student(physics):
    return make_person("ada", {"physics": "user"})
